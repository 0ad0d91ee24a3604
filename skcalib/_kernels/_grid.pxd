# A search among sorted edges, with an evenly spaced grid in front of it.
#
# `cell` never decreases, so edges in earlier cells lie below a value and edges in later
# cells above it. Only the edges in the value's own cell, usually none, are compared.

cdef struct Grid:
    const double* edges
    Py_ssize_t n_edges
    const int* edges_before  # for each cell, and one past the last
    double origin
    double scale
    double first_cell  # 0, but a literal would compile to branches
    double last_cell


cdef inline int cell(const Grid* grid, double value) noexcept nogil:
    cdef double position = (value - grid.origin) * grid.scale
    position = position if position > grid.first_cell else grid.first_cell
    return <int>(position if position < grid.last_cell else grid.last_cell)


cdef inline Py_ssize_t search_cell(
    const Grid* grid, int value_cell, double value
) noexcept nogil:
    cdef const int* bounds = grid.edges_before + value_cell
    cdef Py_ssize_t half, first = bounds[0], size = bounds[1] - first
    if size == 0:
        return first
    while size > 1:
        half = size >> 1
        first += half if grid.edges[first + half - 1] < value else 0
        size -= half
    return first + (grid.edges[first] < value)


cdef inline object build_grid(Grid* grid, const double[::1] edges, Py_ssize_t n_values):
    # Returns the memory that the grid points to, which the caller must keep alive.
    cdef Py_ssize_t i, n_edges = edges.shape[0]
    cdef Py_ssize_t n_cells = max(1, min(n_values // 4, max(4096, min(32 * n_edges, 16384), 4 * n_edges)))
    cdef bytearray memory = bytearray((n_cells + 1) * sizeof(int))
    cdef int* edges_before = <int*><char*>memory
    grid.edges, grid.n_edges, grid.edges_before = NULL, n_edges, edges_before
    grid.origin, grid.scale, grid.first_cell, grid.last_cell = 0, 0, 0, n_cells - 1
    if n_edges:
        grid.edges = &edges[0]
        grid.origin, grid.scale = edges[0] - 0.5, n_cells
    if n_edges and edges[n_edges - 1] > edges[0] and n_cells > 4:
        # The outer cells stay free of edges, for the values beyond them.
        grid.scale = (n_cells - 3) / (edges[n_edges - 1] - edges[0])
        grid.origin = edges[0] - 1.5 / grid.scale
    for i in range(n_edges):
        edges_before[cell(grid, edges[i]) + 1] += 1
    for i in range(n_cells):
        edges_before[i + 1] += edges_before[i]
    return memory
