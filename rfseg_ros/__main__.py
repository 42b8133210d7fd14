import sys

from rfseg_ros.cli.main import main

sys.exit(main())
