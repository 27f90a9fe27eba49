"""Environment variables for the processes that we start. It imports no NumPy, which reads them when imported."""

# For a node or a batch worker, whose libraries must not fight over the cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
