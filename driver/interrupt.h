// What the command does when it is told to stop.
#pragma once

namespace tdsl::driver {

/// From now on, an interrupt ends every process that this one started, and those that they did, before it ends this
/// one. A signal that is being ignored stays so. Reading a mapped file that was cut short does the same, with an error.
void end_children_on_interrupt();

}  // namespace tdsl::driver
