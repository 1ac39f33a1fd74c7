<?xml version="1.0" encoding="UTF-8"?>
<!-- Runs daily/workflow.xml for each day, once the loader has marked it complete. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="daily-${topic}"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="UTC">
  <controls>
    <timeout>-1</timeout>
  </controls>
  <datasets>
    <!-- The template is the load's layout. Oozie fills it in by UTC, as the loader does by default. -->
    <dataset name="days" frequency="${coord:days(1)}" initial-instance="${start}" timezone="UTC">
      <uri-template>${target}/${topic}/d=${YEAR}-${MONTH}-${DAY}</uri-template>
      <done-flag>_SUCCESS</done-flag>
    </dataset>
  </datasets>
  <input-events>
    <data-in name="day" dataset="days">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>
  <action>
    <workflow>
      <app-path>${app}/daily</app-path>
      <configuration>
        <property>
          <name>day</name>
          <value>${coord:dataIn('day')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
