"""What the OpenMP runtime allows, if the build has one."""

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #else
    #define omp_get_max_threads() 1
    #endif
    """
    int omp_get_max_threads() nogil


def max_threads():
    """Return the limit that OMP_NUM_THREADS, joblib or threadpoolctl has set."""
    return omp_get_max_threads()
