template <int ARRAYS, class Factors>
struct TiledProduct {
  i64 first_block;
  Product<ARRAYS, Factors> product;
};
