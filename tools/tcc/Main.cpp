#include "runtime/support/TemporaryPaths.h"
#include "runtime/support/Text.h"
#include "tools/tcc/Command.h"
#include "tools/tcc/Interrupts.h"
#include "tools/tcc/Scratch.h"
#include "tools/tcc/Terminal.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/ErrorHandling.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <unistd.h>

namespace tcc {
namespace {

enum ExitCode { Success = 0, Failed = 1, BadUsage = 2 };

std::vector<Command> allCommands() {
  return {
      compileCommand(), runCommand(),   generateCommand(), predictCommand(), evaluateCommand(),
      trainCommand(),   benchCommand(), inspectCommand(),  convertCommand(),
  };
}

std::string overview(const std::vector<Command> &commands) {
  std::vector<std::vector<std::string>> rows;
  for (const Command &command : commands)
    rows.push_back({std::string(command.name), std::string(command.summary)});
  return "tcc compiles PyTorch models to fast native libraries.\n\n"
         "Usage: tcc COMMAND [arguments]\n\nCommands:\n" +
         formatTable(rows, "ll", "  ") +
         "\n'tcc COMMAND --help' describes one, and 'tcc --version' gives the version.\n";
}

const Command &findCommand(const std::vector<Command> &commands, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Command &command : commands) {
    if (command.name == name)
      return command;
    names.push_back(command.name);
  }
  throw UsageError("unknown command " + quote(name) + suggestion(name, names));
}

bool isHelpOption(std::string_view word) { return word == "--help" || word == "-h"; }

ExitCode dispatch(std::span<const std::string_view> words) {
  std::vector<Command> commands = allCommands();
  if (words.empty()) {
    std::fputs(overview(commands).c_str(), stderr);
    return BadUsage;
  }

  std::string helpCommand = "tcc --help";
  try {
    if (words[0] == "--version") {
      print("tcc " TCC_VERSION " (LLVM " LLVM_VERSION_STRING ")\n");
    } else if (words[0] == "--hold-scratch-folder") {
      holdScratchFolder();
    } else if (isHelpOption(words[0]) || words[0] == "help") {
      print(words.size() > 1 ? helpFor(findCommand(commands, words[1])) : overview(commands));
    } else {
      const Command &command = findCommand(commands, words[0]);
      helpCommand = "tcc " + std::string(command.name) + " --help";
      if (std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"), isHelpOption))
        print(helpFor(command));
      else
        command.run(Arguments(command, words.subspan(1)));
    }
    return Success;
  } catch (const UsageError &error) {
    printError(error.what());
    std::fprintf(stderr, "Run '%s' for usage.\n", helpCommand.c_str());
    return BadUsage;
  } catch (const Error &error) {
    printError(error.what());
  } catch (const std::bad_alloc &) {
    printError("out of memory");
  } catch (const std::exception &error) {
    printError(std::string("internal error: ") + error.what());
  }
  return Failed;
}

/// A closed pipe or a file size limit becomes a failed write, and LLVM exits instead of aborting.
void preferErrorsToSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    printError(std::string("internal error in LLVM: ") + reason);
    TemporaryPaths::removeBeforeExit();
    _exit(Failed);
  });
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    std::fputs("tcc: error: out of memory\n", stderr);
    TemporaryPaths::removeBeforeExit();
    _exit(Failed);
  });
}

} // namespace
} // namespace tcc

int main(int argc, char **argv) {
  tcc::cleanUpOnInterrupt();
  tcc::preferErrorsToSignals();
  return tcc::dispatch(std::vector<std::string_view>(argv + 1, argv + argc));
}
