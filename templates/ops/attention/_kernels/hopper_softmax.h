// Softmax over the steps of a tile, for the two rows of wgmma's sums that a lane has part of.

constexpr float LOG2_E = 1.44269504;

FUNCTION int row_of(int sum) { return sum / 2 % 2; }

struct RunningSoftmax {
  // Beyond this, rounding `bias` would distort the weights, and `top` is subtracted first.
  static constexpr float NEAR = 1024;

  float top[2], bias[2], total[2];  // a lane's total is of its own columns
  bool is_far;

  FUNCTION void reset() {
    UNROLL for (int r = 0; r < 2; ++r) top[r] = -infinity(), bias[r] = total[r] = 0;
    is_far = false;
  }

  // Turns scores into weights, 2 to the power of `rate` times the score. Returns whether the sums
  // so far have to be multiplied by `fade`.
  template <int N>
  FUNCTION bool raise(float (&scores)[N], float rate, float (&fade)[2]) {
    float peaks[4] = {scores[0], scores[1], scores[2], scores[3]};
    UNROLL for (int i = 4; i < N; ++i) peaks[i % 4] = max(peaks[i % 4], scores[i]);
    const float peak[2] = {max(peaks[0], peaks[1]), max(peaks[2], peaks[3])};
    const bool moves = __any_sync(~0u, ((peak[0] - top[0]) * rate > SLACK * LOG2_E) | ((peak[1] - top[1]) * rate > SLACK * LOG2_E));
    if (moves) move(peak, rate, fade);
    if (is_far) {
      UNROLL for (int i = 0; i < N; ++i) scores[i] -= origin_for(top[row_of(i)]);
    }
    UNROLL for (int i = 0; i < N; ++i) {
      scores[i] = exp2_normal(fma(scores[i], rate, bias[row_of(i)]));
      total[row_of(i)] += scores[i];
    }
    return moves;
  }

  FUNCTION void move(const float (&peak)[2], float rate, float (&fade)[2]) {
    UNROLL for (int r = 0; r < 2; ++r) {
      float higher = max(top[r], peak[r]);
      higher = max(higher, shuffle_xor(higher, 1));
      higher = max(higher, shuffle_xor(higher, 2));
      fade[r] = exp2_normal((top[r] - origin_for(higher)) * rate);
      total[r] *= fade[r];
      top[r] = higher;
      bias[r] = -origin_for(higher) * rate;
    }
    is_far = __any_sync(~0u, (abs(bias[0]) > NEAR) | (abs(bias[1]) > NEAR));
    if (is_far) bias[0] = bias[1] = 0;
  }
};
