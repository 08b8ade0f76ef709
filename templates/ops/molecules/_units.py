"""Constants in the units of the molecular ops: nm, ps, Da, kJ/mol, e and K."""

COULOMB = 138.93545764438198
BOLTZMANN = 0.00831446261815324
