// The files of a Paddle model: which they are, and the parameters in them.
#pragma once

#include "frontend/paddle/model.h"

namespace tdsl::paddle {

/// The program file of a folder, or the path itself. Refuses Paddle's other files, saying what to give instead.
std::string find_program(const std::string& path);
/// In whichever format its contents have.
Model read_model(const std::string& program_path);
/// The file's stem; or its folder's name, where the file has one of the names that all models share.
std::string module_name(const std::string& program_path);

/// The stored parameters of a model, each read when it is asked for.
class Parameters {
 public:
  /// A combined file is checked at once against all the parameters, since its records have no names.
  Parameters(const Model& model, std::string program_path);

  /// Refuses a file that is missing, short, or at odds with the parameter's declaration, naming both.
  Array load(const std::string& name) const;
  std::string path_of(const std::string& name) const;

 private:
  struct Record {
    uint64_t offset;
    uint64_t size;
    TensorType type;
  };
  /// The records of one file, which must hold these parameters and no more.
  std::map<std::string, Record> index(const std::string& file, const Names& names) const;

  const Model& model_;
  std::string program_path_;
  /// Empty where each parameter has a file of its own.
  std::string combined_;
  std::map<std::string, Record> records_;
};

}  // namespace tdsl::paddle
