"""`panel serve dashboard/app.py [--args FILE_OR_FOLDER]`"""

import sys

from voxsift_dashboard.server import session

session(sys.argv[1] if len(sys.argv) > 1 else None).servable(title="voxsift")
