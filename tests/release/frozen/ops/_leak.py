def leak(v, slope):
    return v * (v > 0) + slope * v * (v <= 0)
