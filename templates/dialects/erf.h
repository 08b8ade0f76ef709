// Branch-free, and within 3 ulps. Both polynomials are minimax fits: erf(x) / x in x^2 below
// 0.75, and log2(erfc(x)) from there to 4, past which erf is 1 in f32.
FUNCTION float erf(float x) {
  const float square = x * x;
  float near = 0.00415882841f;
  near = near * square - 0.0263602547f;
  near = near * square + 0.112737358f;
  near = near * square - 0.376119286f;
  near = near * square + 1.12837911f;

  const float a = min(abs(x), 4.0f);
  float far = 0.000258524058f;
  far = far * a - 0.00421605166f;
  far = far * a + 0.0315905511f;
  far = far * a - 0.149344459f;
  far = far * a - 0.919565856f;
  far = far * a - 1.62689281f;
  far = far * a - 0.000246620242f;
  return a >= 0.75f ? copysign(1 - exp2_normal(far), x) : x * near;
}
