"""Building ONNX graphs. Large constants go straight into a file beside the graph."""

from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper

# onnxruntime reads small constants, such as shapes, only from the graph itself.
_LARGEST_INLINE_BYTES = 1024
_ALIGNMENT_BYTES = 64


class GraphBuilder:
    """Its one input, `image`, is BGR bytes: 1 x height x width x 3."""

    def __init__(self, data: BinaryIO) -> None:
        self._data = data
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._numbers = count()

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"c{next(self._numbers)}"
        array = np.asarray(value, dtype)
        tensor = numpy_helper.from_array(array, name)
        if array.nbytes > _LARGEST_INLINE_BYTES:
            self._data.write(bytes(-self._data.tell() % _ALIGNMENT_BYTES))
            place = {
                "location": Path(self._data.name).name,
                "offset": self._data.tell(),
                "length": self._data.write(tensor.raw_data),
            }
            tensor = TensorProto(name=name, dims=array.shape, data_type=tensor.data_type)
            tensor.data_location = TensorProto.EXTERNAL
            for key, entry in place.items():
                tensor.external_data.add(key=key, value=str(entry))
        self._constants.append(tensor)
        return name

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"n{next(self._numbers)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def normalized_image(self, mean: ArrayLike, deviation: ArrayLike) -> str:
        """The input as 1 x 3 x height x width floats."""
        x = self.node("Transpose", "image", perm=[0, 3, 1, 2])
        x = self.node("Cast", x, to=TensorProto.FLOAT)
        x = self.node("Sub", x, self.constant(np.reshape(mean, (-1, 1, 1))))
        return self.node("Div", x, self.constant(np.reshape(deviation, (-1, 1, 1))))

    def serialized(self, names: list[str]) -> bytes:
        image = helper.make_tensor_value_info("image", TensorProto.UINT8, [1, "height", "width", 3])
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        body = helper.make_graph(self._nodes, "livecam", [image], outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(body, opset_imports=operators, ir_version=8)
        return bytes(model.SerializeToString())
