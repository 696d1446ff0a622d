#pragma once

#include <RTI/Exception.h>
#include <RTI/encoding/EncodingConfig.h>

namespace rti1516e {

/// What the encoding helpers throw: for bytes that end early, a value that its type cannot hold, an
/// element of the wrong type, an index out of range or a null pointer.
PACER_DECLARE_EXCEPTION(EncoderException)

} // namespace rti1516e
