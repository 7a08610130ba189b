// The sizes of a chain's parts, as info.json has them.

#ifndef CERTGEN_INFO_H_
#define CERTGEN_INFO_H_

#include <string>

#include "chain.h"

std::string Describe(const Chain& chain);

#endif  // CERTGEN_INFO_H_
