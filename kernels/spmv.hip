struct SparseMatrix {
    int rows;
    const int* starts;
    const unsigned short* columns;
    const double* values;
    float scale;
};

__global__ void spmv(SparseMatrix matrix, const double* x, double* y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= matrix.rows) return;
    double sum = 0;
    for (int k = matrix.starts[row]; k < matrix.starts[row + 1]; k++) sum += matrix.values[k] * x[matrix.columns[k]];
    y[row] = matrix.scale * sum;
}
