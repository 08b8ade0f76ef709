template <int ARRAYS, class Factors>
struct PackedProduct {
  i64 first_block;
  Product<ARRAYS, Factors> product;
};
