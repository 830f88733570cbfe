// The contents of a model's tensors, wherever they are kept.
#pragma once

#include <onnx/onnx_pb.h>

#include <memory>

#include "frontend/onnx/model.h"

namespace tdsl::onnx {

/// `model_path` is empty for a model that came from no file.
StoredTensor stored_tensor(std::shared_ptr<const ::onnx::TensorProto> proto, const std::string& model_path);
StoredTensor stored_tensor(std::shared_ptr<const ::onnx::SparseTensorProto> proto, const std::string& model_path);

}  // namespace tdsl::onnx
