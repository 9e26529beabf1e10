#pragma once

constexpr float OFFSET = 0.5f;
