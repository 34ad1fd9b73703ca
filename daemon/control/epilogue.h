/* epilogue.h - what follows a run's last verdict: the judgement of a night, --keep, and --diagnose. */
#pragma once

/* In each cycle. */
void epilogues_advance(void);
