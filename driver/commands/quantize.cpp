#include "driver/quantize/quantize.h"

#include "driver/commands/commands.h"
#include "driver/console.h"

namespace tdsl::driver {

int quantize_command(const Request& request) {
  print(quantize_model(request).text());
  return 0;
}

}  // namespace tdsl::driver
