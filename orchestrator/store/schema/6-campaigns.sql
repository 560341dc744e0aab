ALTER TABLE campaign_touches ADD COLUMN change_by_another INTEGER NOT NULL DEFAULT 0;
UPDATE campaign_touches SET change_by_another = 1 WHERE EXISTS (
  SELECT 1 FROM audit
  WHERE audit.host = campaign_touches.host AND audit.id > campaign_touches.last_audit
    AND audit.actor <> 'campaign ' || CAST(campaign_touches.campaign AS TEXT)
    AND audit.action IN ('part used', 'part swapped', 'part moved', 'part removed', 'spare added'));
UPDATE campaign_touches SET change_by_another = 2 WHERE EXISTS (
  SELECT 1 FROM audit
  WHERE audit.host = campaign_touches.host AND audit.id > campaign_touches.last_audit
    AND audit.actor <> 'campaign ' || CAST(campaign_touches.campaign AS TEXT)
    AND audit.action IN ('host unverified', 'host available', 'host allocated', 'host quarantined',
      'host retired', 'host changed', 'run started', 'check waived', 'ticket closed',
      'host worked on', 'tenant left', 'contents discarded'));
ALTER TABLE campaign_touches DROP COLUMN last_audit;
