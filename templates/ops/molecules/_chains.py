"""The reference of bonded's terms. Each is a chain of atoms, given as the links between them."""

from typing import NamedTuple

import numpy as np
from _units import COULOMB
from kernelwright_build import Tensor


class Strain(NamedTuple):
    energy: Tensor  # [term]
    slopes: Tensor  # of the energy in each link: [link, term, 3]
    work: Tensor  # how much the energy moves, at most, if each link moves by its own length
    bend: Tensor  # how many times more than that a slope does, as chains come close to a line


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return np.sum(a * b, axis=-1, keepdims=True)


def _over(a: Tensor, b: Tensor) -> Tensor:
    return np.where(b == 0, 0, a / b)


def _cosecant(a: Tensor, b: Tensor) -> Tensor:
    normal = np.cross(a, b)
    return np.fmax(np.sqrt(_dot(a, a) * _dot(b, b) / _dot(normal, normal)), 1)


def bond(links: Tensor, length: Tensor, stiffness: Tensor) -> Strain:
    r = np.sqrt(_dot(links[0], links[0]))
    slopes = _over(stiffness * (r - length), r) * links
    return Strain(stiffness * (r - length) ** 2 / 2, slopes, stiffness * (r + length) ** 2, r**0)


def angle(links: Tensor, rest: Tensor, stiffness: Tensor) -> Strain:
    u, v = links
    normal = np.cross(u, v)
    area = np.sqrt(_dot(normal, normal))
    bend = np.arctan2(area, 0 - _dot(u, v)) - rest
    towards = [np.cross(normal, u), np.cross(v, normal)]
    slopes = _over(stiffness * bend, area * _dot(links, links)) * np.array(towards)
    return Strain(
        stiffness * bend**2 / 2, slopes, stiffness * (1 + abs(bend)) ** 2, _cosecant(u, v)
    )


def torsion(links: Tensor, periodicity: Tensor, phase: Tensor, height: Tensor) -> Strain:
    u, axis, w = links
    first, second, squared = np.cross(u, axis), np.cross(axis, w), _dot(axis, axis)
    is_bent = _dot(first, first) * _dot(second, second) != 0
    dihedral = is_bent * np.arctan2(np.sqrt(squared) * _dot(u, second), _dot(first, second))
    turn = periodicity * dihedral - phase
    torque = is_bent * -height * periodicity * np.sin(turn) * np.sqrt(squared)
    ends = [_over(torque, _dot(normal, normal)) * normal for normal in (first, second)]
    middle = -_over(_dot(u, axis), squared) * ends[0] - _over(_dot(w, axis), squared) * ends[1]
    bend = np.maximum(_cosecant(u, axis), _cosecant(axis, w))
    work = abs(height) * (1 + abs(periodicity)) ** 2 * bend
    return Strain(height * (1 + np.cos(turn)), np.array([ends[0], middle, ends[1]]), work, bend)


def pair(links: Tensor, charge_product: Tensor, sigma: Tensor, epsilon: Tensor) -> Strain:
    r = np.sqrt(_dot(links[0], links[0]))
    sixth, coulomb = (sigma / r) ** 6, COULOMB * charge_product / r
    slopes = -(4 * epsilon * sixth * (12 * sixth - 6) + coulomb) / r**2 * links
    work = 4 * abs(epsilon) * sixth * (12 * sixth + 6) + abs(coulomb)
    return Strain(4 * epsilon * sixth * (sixth - 1) + coulomb, slopes, work, r**0)
