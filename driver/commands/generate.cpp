#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/read_model.h"
#include "driver/text/generation.h"
#include "driver/timing.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

Module module_for(Request request) {
  Program program = read_model(request);
  const Unit unit = check_unit(std::move(program), request);
  return route_for(unit, request)->load();
}

std::string rate_text(int64_t tokens, double seconds) {
  return fmt::format("{} token{} at {:.1f} tokens/s", tokens, tokens == 1 ? "" : "s",
                     tokens == 0 ? 0 : static_cast<double>(tokens) / seconds);
}

}  // namespace

int generate_command(const Request& request) {
  LanguageModel model(module_for(request));
  const std::string_view text = request.prompt;
  const Tokens prompt = model.tokenizer().tokenize(text, request.has_special_tokens ? text : "", /*is_start=*/true);
  Generation generation(model, prompt, {request.temperature, request.top_k, request.top_p, request.seed},
                        request.max_tokens, /*is_reply=*/false);

  // The first token comes of reading the prompt, and each later one of a step of its own.
  double reading = 0;
  double writing = 0;
  for (;;) {
    double& seconds = generation.drawn() == 0 ? reading : writing;
    const Clock::time_point start = Clock::now();
    const std::optional<std::string> characters = generation.next();
    seconds += seconds_since(start);
    if (!characters) break;
    print(*characters);
  }
  print("\n");
  if (generation.has_filled_context()) note("the context is full; --dim context=N makes it longer");
  if (generation.drawn() > 0) {
    note(fmt::format("read {}, and wrote {}", rate_text(std::ssize(prompt), reading),
                     rate_text(generation.drawn() - 1, writing)));
  }
  return 0;
}

}  // namespace tdsl::driver
