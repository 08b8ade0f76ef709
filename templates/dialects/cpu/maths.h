// The functions that loops use most, with no branch and no call, so that those loops vectorise.
// The polynomials are minimax fits, except f64's Taylor series.

// Adding 1.5 * 2^23 rounds to an integer, and leaves that integer in the low bits of the sum.
constexpr float ROUNDER = 12582912.0f;

// x * 2^n in two steps, so that results may overflow or be subnormal.
FUNCTION float scale_by_power(float x, float rounded, int more = 0) {
  const i32 n = i32(as_bits(rounded) - as_bits(ROUNDER)) + more;
  const i32 half = n >> 1;
  return as_float(as_bits(x) + (u32(half) << 23)) * as_float(u32(n - half + 127) << 23);
}

FUNCTION float exp2_fraction(float r) {
  float p = 0.00132647273f;
  p = p * r + 0.00967151299f;
  p = p * r + 0.0555073358f;
  p = p * r + 0.240222424f;
  p = p * r + 0.693147004f;
  return p * r + 1;
}

// 2^x to two ulps, for a result that is a normal number.
FUNCTION float exp2_normal(float x) {
  const float rounded = x + ROUNDER;
  return as_float(as_bits(exp2_fraction(x - (rounded - ROUNDER))) + (as_bits(rounded) << 23));
}

// For an x whose result is 0, these compute on 0 instead, since a product that underflows is slow.
FUNCTION float exp2(float x) {
  const float held = x > -151.0f ? (x < 129.0f ? x : 129.0f) : 0.0f;
  const float rounded = held + ROUNDER;
  const float y = scale_by_power(exp2_fraction(held - (rounded - ROUNDER)), rounded);
  return x > -151.0f ? y : (x != x ? x : 0.0f);
}

// exp(x) * 2^n, which need not be subnormal where exp(x) is.
FUNCTION float exp_times_power(float x, int n) {
  const float held = x > -104.0f ? (x < 89.0f ? x : 89.0f) : 0.0f;
  const float rounded = held * 1.44269504f + ROUNDER;
  const float k = rounded - ROUNDER;
  const float r = held - k * 0.693359375f + k * 2.12194440e-4f;  // ln 2, with an exact first part
  float p = 0.00138145592f;
  p = p * r + 0.0083687352f;
  p = p * r + 0.041668389f;
  p = p * r + 0.166665211f;
  p = p * r + 0.49999994f;
  p = p * r + 1;
  const float y = scale_by_power(p * r + 1, rounded, n);
  return x > -104.0f ? y : (x != x ? x : 0.0f);
}

FUNCTION double exp_times_power(double x, int more) {
  constexpr double rounder = 6755399441055744.0;
  const double held = x > -746.0 ? (x < 710.0 ? x : 710.0) : 0.0;
  const double n = held * 1.4426950408889634 + rounder - rounder;
  const double r = held - n * 0.6931471803691238 - n * 1.9082149292705877e-10;
  double p = 1.0 / 6227020800;
  p = p * r + 1.0 / 479001600;
  p = p * r + 1.0 / 39916800;
  p = p * r + 1.0 / 3628800;
  p = p * r + 1.0 / 362880;
  p = p * r + 1.0 / 40320;
  p = p * r + 1.0 / 5040;
  p = p * r + 1.0 / 720;
  p = p * r + 1.0 / 120;
  p = p * r + 1.0 / 24;
  p = p * r + 1.0 / 6;
  p = p * r + 0.5;
  p = p * r + 1;
  const double half = n * 0.5 + rounder;
  const double rest = n - (half - rounder) + rounder;
  const double y = (p * r + 1) * as_double((as_bits(half) + 1023) << 52) *
                   as_double((as_bits(rest) + 1023 + more) << 52);
  return x > -746.0 ? y : (x != x ? x : 0.0);
}

FUNCTION float exp(float x) { return exp_times_power(x, 0); }
FUNCTION double exp(double x) { return exp_times_power(x, 0); }

FUNCTION float log(float x) {
  const bool subnormal = x < 1.17549435e-38f;
  const u32 bits = as_bits(subnormal ? x * 8388608.0f : x);
  const i32 exponent = i32(bits - 0x3f3504f3u) >> 23;  // leaves a factor in [sqrt(1/2), sqrt(2))
  const float f = as_float(bits - (u32(exponent) << 23)) - 1;
  float p = -0.0761968642f;
  p = p * f + 0.129037336f;
  p = p * f - 0.132434383f;
  p = p * f + 0.141819537f;
  p = p * f - 0.166090488f;
  p = p * f + 0.200019673f;
  p = p * f - 0.250015825f;
  p = p * f + 0.333333254f;
  p = p * f - 0.499999881f;
  const float y = (float(exponent) - (subnormal ? 23.0f : 0.0f)) * 0.693147181f + (p * f * f + f);
  return x > 0 ? (x < infinity() ? y : x) : (x == 0 ? -infinity() : not_a_number());
}

FUNCTION float tanh(float x) {
  const float square = x * x;
  float near = -0.00590586895f;
  near = near * square + 0.020805385f;
  near = near * square - 0.0537866838f;
  near = near * square + 0.133319587f;
  near = near * square - 0.333332986f;
  const float a = abs(x) > 10.0f ? 10.0f : abs(x);
  const float far = 1 - 2 / (exp2_normal(a * 2.88539008f) + 1);
  return copysign(a >= 0.6f ? far : near * square * a + a, x);
}
