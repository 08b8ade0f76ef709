// For plans: whether the call's activation is one of those after None and "relu", which take an
// exponential.
inline bool has_slow_activation(const Call& call) {
  return call.argument("activation").integer > 1;
}
