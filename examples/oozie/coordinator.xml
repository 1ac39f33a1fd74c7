<?xml version="1.0" encoding="UTF-8"?>
<!-- Runs workflow.xml every hour. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="load-${topic}"
                 frequency="${coord:hours(1)}" start="${start}" end="${end}" timezone="UTC">
  <controls>
    <concurrency>1</concurrency>
    <!-- A load takes all that is new, so missed hours need no runs of their own. -->
    <execution>LAST_ONLY</execution>
  </controls>
  <action>
    <workflow>
      <app-path>${app}</app-path>
    </workflow>
  </action>
</coordinator-app>
