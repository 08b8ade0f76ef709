// The energy of each kind of term, and its forces. Where a direction is undefined the force is 0.

struct Vector {
  acc x, y, z;
};

FUNCTION Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
FUNCTION Vector operator*(acc factor, Vector a) {
  return {factor * a.x, factor * a.y, factor * a.z};
}
FUNCTION acc dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
FUNCTION Vector cross(Vector a, Vector b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
FUNCTION acc quotient(acc a, acc b) { return b == 0 ? 0 : a / b; }

// A term is a chain of up to four atoms, and a link goes from one to the next. It gives the slope
// of its energy in each link, which is a force on the link's first atom, and the opposite on its
// second.
struct Links {
  Vector of[3];
};

struct Strain {
  acc energy;
  Links slopes;
};

FUNCTION Strain bond_strain(Links links, acc length, acc stiffness) {
  const acc r = sqrt(dot(links.of[0], links.of[0])), stretch = r - length;
  Strain strain = {0.5 * stiffness * stretch * stretch, {}};
  strain.slopes.of[0] = quotient(stiffness * stretch, r) * links.of[0];
  return strain;
}

FUNCTION Strain angle_strain(Links links, acc angle, acc stiffness) {
  const Vector u = links.of[0], v = links.of[1], normal = cross(u, v);
  const acc area = sqrt(dot(normal, normal)), bend = atan2(area, 0 - dot(u, v)) - angle;
  Strain strain = {0.5 * stiffness * bend * bend, {}};
  strain.slopes.of[0] = quotient(stiffness * bend, area * dot(u, u)) * cross(normal, u);
  strain.slopes.of[1] = quotient(stiffness * bend, area * dot(v, v)) * cross(v, normal);
  return strain;
}

FUNCTION Strain torsion_strain(Links links, acc periodicity, acc phase, acc barrier_height) {
  const Vector u = links.of[0], axis = links.of[1], w = links.of[2];
  const Vector first = cross(u, axis), second = cross(axis, w);
  const acc squared = dot(axis, axis), length = sqrt(squared);
  const acc turn = periodicity * atan2(length * dot(u, second), dot(first, second)) - phase;
  const acc torque = -barrier_height * periodicity * sin(turn);
  Strain strain = {barrier_height * (1 + cos(turn)), {}};
  strain.slopes.of[0] = quotient(torque * length, dot(first, first)) * first;
  strain.slopes.of[2] = quotient(torque * length, dot(second, second)) * second;
  strain.slopes.of[1] = quotient(-dot(u, axis), squared) * strain.slopes.of[0] +
                        quotient(-dot(w, axis), squared) * strain.slopes.of[2];
  return strain;
}

FUNCTION Strain pair_strain(Links links, acc charge_product, acc sigma, acc epsilon) {
  const acc inverse_r = 1 / sqrt(dot(links.of[0], links.of[0])),
            ratio = sigma * sigma * inverse_r * inverse_r;
  const acc sixth = ratio * ratio * ratio, attraction = 4 * epsilon * sixth;
  const acc coulomb = 138.93545764438198 * charge_product * inverse_r;
  Strain strain = {attraction * (sixth - 1) + coulomb, {}};
  strain.slopes.of[0] =
      -(attraction * (12 * sixth - 6) + coulomb) * inverse_r * inverse_r * links.of[0];
  return strain;
}
