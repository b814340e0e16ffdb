#pragma once

#include "compiler/precision/PackedMatrix.h"

namespace tcc {

/// A block's scale suits only numbers of one size, and a channel with small weights tends to have
/// large inputs. So each channel's input is multiplied by a factor, and its weights are divided by
/// it.
///
/// `importance` is the mean square of each input, if that is known. There are no factors if the
/// channels are alike already.
ChannelRounding balanceChannels(const WeightMatrix &matrix, llvm::ArrayRef<float> importance);

} // namespace tcc
