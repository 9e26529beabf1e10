// CANN declares the tiling structs of matmul and other library APIs here. The CPU toolkit supports
// none of them.
#pragma once

#include <cstdint>
