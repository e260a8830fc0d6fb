"""Under ``ulimit -v``, Arrow's own allocator is not used, since its reserve of a gigabyte would count as spent.

The package imports this module before Arrow, which reads the setting once.
"""

import os
import sys

if sys.platform != "win32":
    import resource

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
