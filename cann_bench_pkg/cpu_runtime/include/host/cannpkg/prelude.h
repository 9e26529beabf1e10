// Included before every host source, and precompiled if the compiler supports it. CANN's headers
// include these standard headers transitively, and projects rely on that.
//
// A package's libraries link to the non-inline functions that the headers in this directory
// declare. Renaming one, or a type in its signature, breaks packages that an earlier version built.
#ifndef CANNPKG_PRELUDE_H
#define CANNPKG_PRELUDE_H

#include <algorithm>
#include <array>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <complex>
#include <cstring>
#include <functional>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#pragma GCC visibility push(default)
#include "context.h"
#include "op_def.h"
#include "securec.h"
#pragma GCC visibility pop

#endif
