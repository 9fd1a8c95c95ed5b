from .criteria import segment as segment
from .splitter import Segmentation as Segmentation
