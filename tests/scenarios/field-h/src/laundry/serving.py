"""gunicorn's settings."""

import os

bind = f"0.0.0.0:{int(os.environ.get('LAUNDRY_PORT', '8000'))}"
threads = 4
