#!/usr/bin/env bash
printf '1000 40 JS:*f a.js:1:2\n1020 2000 overlaps\n0x00004000 0x00000010 void A.b(int)\r\n' >small
for start in {1..300}; do printf '%x 18 f\n' $((start * 16)); done >many
