"""A folder for each framework, with all that belongs to it. Start with `record`, and then any folder's `__init__`.

`registry` finds them by the lines below, which are also their order in every menu and table.
"""

# isort: off
from poolscope.frameworks import textbook as textbook
from poolscope.frameworks import torch as torch
from poolscope.frameworks import tf as tf
from poolscope.frameworks import keras as keras
from poolscope.frameworks import onnx as onnx
from poolscope.frameworks import openvino as openvino
from poolscope.frameworks import tosa as tosa
from poolscope.frameworks import cann as cann
from poolscope.frameworks import caffe as caffe
from poolscope.frameworks import litert as litert
from poolscope.frameworks import paddle as paddle
from poolscope.frameworks import mindspore as mindspore
from poolscope.frameworks import flax as flax
from poolscope.frameworks import mlx as mlx
