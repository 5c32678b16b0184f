/* Replays a text through the masks, as an engine would meet it. */
#ifndef CLI_REPLAY_H
#define CLI_REPLAY_H

#include "source.h"

typedef struct cli_replay {
    const gm_vocab *vocab;
    gm_matcher *matcher;  /* where the replay stopped; the caller frees it */
    size_t bytes, tokens; /* how many were accepted */
} cli_replay;

cli_replay cli_replay_text(const cli_source *source, cli_text text);
/* Says on stderr where the replay stopped, what is there and what was expected. */
void cli_report_refusal(const cli_replay *replay, const char *name, cli_text text);

#endif
