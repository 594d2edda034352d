// One block of 16 x 16 threads computes one tile of a matrix product, each thread Reach x Reach of
// its elements. It needs 2 * 16 * (16 * Reach + 1) elements of shared memory.
template <typename T>
struct Matrix {
  T* data;
  i64 row_stride;
  i64 column_stride;
};

DEVICE f32 multiply_add(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
DEVICE f64 multiply_add(f64 a, f64 b, f64 c) { return fma(a, b, c); }

// Copies 16 steps of depth of Side lines, with zeros past the ends. Neighbouring threads take
// neighbouring elements, whichever way the factor lies.
template <int Side, typename T>
DEVICE void stage_factor(T (*tile)[Side + 1], const T* data, i64 line_stride, i64 depth_stride,
                         i64 lines, i64 depth) {
  for (int i = threadIdx.x; i < 16 * Side; i += 256) {
    const int step = depth_stride == 1 ? i % 16 : i / Side;
    const int line = depth_stride == 1 ? i / 16 : i % Side;
    tile[step][line] =
        line < lines && step < depth ? data[line * line_stride + step * depth_stride] : 0;
  }
}

template <int Reach, typename T>
DEVICE void multiply_tile(Matrix<const T> left, Matrix<const T> right, Matrix<T> result, i64 rows,
                          i64 columns, i64 depth, i64 tile_row, i64 tile_column) {
  constexpr int side = 16 * Reach;
  // One element of padding spreads a tile's columns over the memory banks.
  T(*const left_tile)[side + 1] = (T(*)[side + 1]) shared_memory();
  T(*const right_tile)[side + 1] = left_tile + 16;
  const i64 top = tile_row * side;
  const i64 front = tile_column * side;
  const int y = threadIdx.x / 16;
  const int x = threadIdx.x % 16;

  T sums[Reach][Reach] = {};
  for (i64 done = 0; done < depth; done += 16) {
    stage_factor<side>(left_tile, left.data + top * left.row_stride + done * left.column_stride,
                       left.row_stride, left.column_stride, rows - top, depth - done);
    stage_factor<side>(right_tile,
                       right.data + front * right.column_stride + done * right.row_stride,
                       right.column_stride, right.row_stride, columns - front, depth - done);
    __syncthreads();
    if (top + y < rows && front + x < columns) {
#pragma unroll 4
      for (int step = 0; step < 16; ++step) {
#pragma unroll
        for (int i = 0; i < Reach * Reach; ++i) {
          T& sum = sums[i / Reach][i % Reach];
          sum = multiply_add(left_tile[step][y + i / Reach * 16],
                             right_tile[step][x + i % Reach * 16], sum);
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < Reach * Reach; ++i) {
    const i64 row = top + y + i / Reach * 16;
    const i64 column = front + x + i % Reach * 16;
    if (row < rows && column < columns)
      result.data[row * result.row_stride + column * result.column_stride] =
          sums[i / Reach][i % Reach];
  }
}
