import os
import signal

from hypothesis import settings

# The tests run side by side in processes, so numeric libraries need no threads of their own.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A suite that is run in the background or under nohup ignores these, and so would the commands that
# it starts and then signals. A handler, unlike that, is not inherited.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda number, frame: None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
