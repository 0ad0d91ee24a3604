# Where a chunk of rows starts. Absent weights travel as a null pointer.

cdef inline Py_ssize_t chunk_start(
    Py_ssize_t chunk, Py_ssize_t n_chunks, Py_ssize_t n_rows
) noexcept nogil:
    return <Py_ssize_t>(<long long>n_rows * chunk // n_chunks)


cdef inline const double* first_or_null(const double[::1] weights) noexcept:
    if weights is None:
        return NULL
    return &weights[0]


cdef inline const double* advance(const double* weights, Py_ssize_t n) noexcept nogil:
    if weights == NULL:
        return NULL
    return weights + n
