"""The results of Frank et al. (2009) and Bergen & Goodman (2015), derived and checked.

`python -m derivations` runs every script and writes a report; `python -m derivations.NAME` runs
one. A script is a module with a function `derive(page)`, which writes to a `Page`.
`SECTION_NAMES` in sections.py lists them.
"""

import io
import sys

# Windows would write to a file or a pipe in a code page, which cannot encode α.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(encoding="utf-8")
