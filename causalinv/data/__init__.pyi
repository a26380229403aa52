from .bins import bin_environments as bin_environments
from .files.reader import read_table as read_table
from .frames import as_table as as_table
from .frames import frame_table as frame_table
from .frames import variables_table as variables_table
