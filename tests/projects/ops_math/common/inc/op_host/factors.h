#pragma once

constexpr float ARCH22_FACTOR = 22;
constexpr float ARCH35_FACTOR = 35;
