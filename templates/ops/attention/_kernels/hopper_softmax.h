// Online softmax over the steps of a tile, for the two rows of wgmma's accumulators that a lane has
// part of. `top` is the running max, and a fade is a rescale factor.

constexpr float LOG2_E = 1.44269504;

FUNCTION int row_of(int sum) { return sum / 2 % 2; }

// What each row's sums so far must be multiplied by, once their products have finished.
struct Fades {
  float of[2];
  bool are_needed;  // by any lane of the warp
};

// A weight is 2^(rate (score - top)).
struct RunningSoftmax {
  // Beyond this, rounding `bias` would distort the weights, and `top` is subtracted first.
  static constexpr float NEAR = 1024;
  static constexpr int ALWAYS = -0x7fffffff - 1;

  const float rate;
  float top[2], bias[2], total[2];  // a lane's total is of its own columns
  int limit[2];                     // the bits of the highest score that needs no care

  FUNCTION void reset() {
    UNROLL for (int r = 0; r < 2; ++r)
      top[r] = -infinity(), total[r] = 0;
  }

  // Against a positive limit, scores compare as their bits do, which go three at a time.
  template <int N>
  FUNCTION bool needs_care(const float (&scores)[N]) const {
    int peaks[4];
    UNROLL for (int i = 0; i < 4; ++i)
      peaks[i] = max(int(as_bits(scores[i])), int(as_bits(scores[i + 4])));
    UNROLL for (int i = 8; i < N; i += 8) {
      UNROLL for (int j = 0; j < 4; ++j)
        peaks[j] = __vimax3_s32(peaks[j], as_bits(scores[i + j]), as_bits(scores[i + j + 4]));
    }
    return __any_sync(
        ~0u, (max(peaks[0], peaks[1]) >= limit[0]) | (max(peaks[2], peaks[3]) >= limit[1]));
  }

  // Lazy rescaling: updates a row's running max only once a score exceeds it by the threshold. Rows
  // that are half way there are updated too, since the warp has already paid for it.
  template <int N>
  FUNCTION Fades follow(float (&scores)[N], bool has_sums) {
    float peaks[4] = {scores[0], scores[1], scores[2], scores[3]}, fade[2];
    UNROLL for (int i = 4; i < N; ++i)
      peaks[i % 4] = max(peaks[i % 4], scores[i]);
    UNROLL for (int r = 0; r < 2; ++r) {
      float peak = max(peaks[2 * r], peaks[2 * r + 1]);
      peak = max(peak, shuffle_xor(peak, 1));
      peak = max(peak, shuffle_xor(peak, 2));
      const bool moves = (peak - top[r]) * rate > SLACK * LOG2_E / 2;
      fade[r] = moves ? exp2_normal((top[r] - peak) * rate) : 1;
      top[r] = moves ? peak : top[r];
      total[r] *= fade[r];
      bias[r] = -origin_for(top[r]) * rate;
      const float highest = top[r] + __fdividef(SLACK * LOG2_E, rate);
      limit[r] = highest > 0 ? int(as_bits(highest)) : ALWAYS;
    }
    if (__any_sync(~0u, (abs(bias[0]) > NEAR) | (abs(bias[1]) > NEAR))) {
      UNROLL for (int i = 0; i < N; ++i)
        scores[i] -= origin_for(top[row_of(i)]);
      UNROLL for (int r = 0; r < 2; ++r)
        bias[r] = 0, limit[r] = ALWAYS;
    }
    return {{fade[0], fade[1]}, has_sums && __any_sync(~0u, (fade[0] != 1) | (fade[1] != 1))};
  }

  // Turns scores into weights.
  template <int N>
  FUNCTION void raise(float (&scores)[N]) {
    UNROLL for (int i = 0; i < N; ++i) {
      scores[i] = exp2_normal(fma(scores[i], rate, bias[row_of(i)]));
      total[row_of(i)] += scores[i];
    }
  }
};
