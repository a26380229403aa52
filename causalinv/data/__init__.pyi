from .frames.arguments import as_table as as_table
from .frames.arguments import frame_table as frame_table
from .frames.arguments import variables_table as variables_table
from .frames.binning import bin_environments as bin_environments
from .reading import read_table as read_table
