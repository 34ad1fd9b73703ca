-- Adds rows to `tally` for the tests that skipped for want of GPUs, or passed although a rank crashed. Such a row has the
-- name of the cause in place of an outcome. With them, `status` need not read the results that passed or skipped.
--
-- The triggers are temporary, and so no part of the store's format: an earlier release ignores these rows. A result's
-- own `cause` is that of a correction, which overrules the attempt.

CREATE TEMP VIEW tallied_attempt AS
SELECT id, cause FROM attempt WHERE cause = 'rank_crashed' OR cause GLOB 'needs_*_gpus';

CREATE TEMP TRIGGER tally_cause_insert AFTER INSERT ON result WHEN new.attempt IS NOT NULL AND new.cause IS NULL BEGIN
	INSERT INTO tally SELECT new.campaign, new.run, cause, 1, 0 FROM tallied_attempt WHERE id = new.attempt
	ON CONFLICT DO UPDATE SET nodes = nodes + 1;
END;

CREATE TEMP TRIGGER tally_cause_update AFTER UPDATE OF attempt, cause ON result
WHEN EXISTS (SELECT 1 FROM tallied_attempt WHERE id = new.attempt) OR EXISTS (SELECT 1 FROM tallied_attempt WHERE id = old.attempt)
BEGIN
	UPDATE tally SET nodes = nodes - 1 WHERE campaign = old.campaign AND run = old.run AND old.cause IS NULL
	AND outcome = (SELECT cause FROM tallied_attempt WHERE id = old.attempt);
	INSERT INTO tally SELECT new.campaign, new.run, cause, 1, 0 FROM tallied_attempt WHERE id = new.attempt AND new.cause IS NULL
	ON CONFLICT DO UPDATE SET nodes = nodes + 1;
END;

-- Only the latest view is rebuilt in parts. Any other run loses its tally together with its results.
CREATE TEMP TRIGGER tally_cause_delete AFTER DELETE ON result WHEN old.run = 0 AND old.cause IS NULL BEGIN
	UPDATE tally SET nodes = nodes - 1 WHERE campaign = old.campaign AND run = 0
	AND outcome = (SELECT cause FROM tallied_attempt WHERE id = old.attempt);
END;
