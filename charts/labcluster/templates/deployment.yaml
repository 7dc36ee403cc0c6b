{{- $libvirt := .Values.libvirt -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: labcluster
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "labcluster.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  selector:
    matchLabels: {{- include "labcluster.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "labcluster.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        # The operator reads its configuration once, so a change replaces the pods.
        checksum/config: {{ .Values.config | default dict | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: labcluster
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: {{ int .Values.runAsUser }}
        runAsGroup: 65534
        {{- if not (kindIs "invalid" $libvirt.group) }}
        supplementalGroups: [{{ int $libvirt.group }}]
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
        {{- with .Values.seLinuxOptions }}
        seLinuxOptions: {{- toYaml . | nindent 10 }}
        {{- end }}
      containers:
        - name: operator
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --config=/etc/labcluster/config.yaml
            - --namespace=$(POD_NAMESPACE)
            - --leader-elect
            - --pod-name=$(POD_NAME)
            - --http-address=0.0.0.0:{{ int .Values.metrics.port }}
            - --log-format={{ .Values.log.format }}
            - {{ print "--log-level=" .Values.log.level | quote }}
            - {{ print "--libvirt-uri=" $libvirt.uri | quote }}
            - --acceleration={{ $libvirt.acceleration }}
            - {{ print "--pool-name=" $libvirt.pool.name | quote }}
            - {{ print "--pool-path=" $libvirt.pool.path | quote }}
            - --unused-base-ttl={{ int $libvirt.unusedBaseTTLSeconds }}
            - --gateway-address=0.0.0.0:8470
            - --gateway-service=labcluster-gateway:gateway
            - --relay-bind=0.0.0.0
            - {{ print "--relay-host=" (.Values.relay.host | default "labcluster-relay.$(POD_NAMESPACE).svc") | quote }}
            - --relay-ports={{ .Values.relay.ports }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.argocd.namespace }}
            - --argocd-namespace={{ . }}
            {{- end }}
            {{- with .Values.managerID }}
            - {{ print "--manager-id=" . | quote }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            # libvirt looks for its client settings here, and the uid may have no account in the image.
            - name: HOME
              value: /tmp
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: {{ int .Values.metrics.port }}
            - name: gateway
              containerPort: 8470
          # Patient, because booting guests can starve the host for a while.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/labcluster, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $libvirt.socketDir }}
            - {name: libvirt, mountPath: /run/libvirt, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: labcluster}
        - name: tmp
          emptyDir: {}
        {{- with $libvirt.socketDir }}
        # The directory, because a mounted socket goes stale when libvirt restarts.
        # If it is missing the pod still starts, and each lab's status says so.
        - name: libvirt
          hostPath:
            path: {{ quote . }}
            type: DirectoryOrCreate
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
