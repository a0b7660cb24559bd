import os

from genofit.cluster.threads import thread_environment

# Tests run side by side, so none may take every CPU.
os.environ.update(thread_environment(1))
