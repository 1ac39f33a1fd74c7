<?xml version="1.0" encoding="UTF-8"?>
<!--
  Takes what `etl ingest` has queued to Base. Put this file on HDFS beside the
  binary, etl.yaml and mysql.password, which only the workflow's user may read.
  After a failure, run the workflow again: begin finds the run that was left.
-->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="etl-${processId}">
  <parameters>
    <property><name>resourceManager</name></property>
    <property><name>nameNode</name></property>
    <property><name>processId</name><value>210</value></property>
    <property><name>env</name><value>prod</value></property>
  </parameters>

  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="begin"/>

  <action name="begin">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>kafka-hadoop-loader</exec>
      <argument>etl</argument>
      <argument>begin</argument>
      <argument>--process-id=${processId}</argument>
      <argument>--env=${env}</argument>
      <argument>--oozie</argument>
      <env-var>HADOOP_USER_NAME=${wf:user()}</env-var>
      <file>kafka-hadoop-loader</file>
      <file>etl.yaml</file>
      <file>mysql.password</file>
      <capture-output/>
    </shell>
    <ok to="anything-queued"/>
    <error to="failed"/>
  </action>

  <decision name="anything-queued">
    <switch>
      <case to="file2raw">${wf:actionData('begin')['batches'] gt 0}</case>
      <default to="done"/>
    </switch>
  </decision>

  <action name="file2raw">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>kafka-hadoop-loader</exec>
      <argument>etl</argument>
      <argument>file2raw</argument>
      <argument>--process-id=${processId}</argument>
      <argument>--env=${env}</argument>
      <argument>--list-of-files=${wf:actionData('begin')['list_of_files']}</argument>
      <argument>--oozie</argument>
      <env-var>HADOOP_USER_NAME=${wf:user()}</env-var>
      <file>kafka-hadoop-loader</file>
      <file>etl.yaml</file>
      <file>mysql.password</file>
      <capture-output/>
    </shell>
    <ok to="raw2stage"/>
    <error to="failed"/>
  </action>

  <action name="raw2stage">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>kafka-hadoop-loader</exec>
      <argument>etl</argument>
      <argument>raw2stage</argument>
      <argument>--process-id=${processId}</argument>
      <argument>--env=${env}</argument>
      <argument>--process-run-id=${wf:actionData('begin')['process_run_id']}</argument>
      <argument>--min-batch-id=${wf:actionData('begin')['min_batch_id']}</argument>
      <argument>--max-batch-id=${wf:actionData('begin')['max_batch_id']}</argument>
      <argument>--oozie</argument>
      <env-var>HADOOP_USER_NAME=${wf:user()}</env-var>
      <file>kafka-hadoop-loader</file>
      <file>etl.yaml</file>
      <file>mysql.password</file>
      <capture-output/>
    </shell>
    <ok to="stage2base"/>
    <error to="failed"/>
  </action>

  <action name="stage2base">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>kafka-hadoop-loader</exec>
      <argument>etl</argument>
      <argument>stage2base</argument>
      <argument>--process-id=${processId}</argument>
      <argument>--env=${env}</argument>
      <argument>--process-run-id=${wf:actionData('begin')['process_run_id']}</argument>
      <argument>--oozie</argument>
      <env-var>HADOOP_USER_NAME=${wf:user()}</env-var>
      <file>kafka-hadoop-loader</file>
      <file>etl.yaml</file>
      <file>mysql.password</file>
      <capture-output/>
    </shell>
    <ok to="done"/>
    <error to="failed"/>
  </action>

  <kill name="failed">
    <message>${wf:lastErrorNode()} failed; its log and `etl status` say why</message>
  </kill>

  <end name="done"/>
</workflow-app>
