{{- if and .Values.server.enabled .Values.ingress.enabled }}
{{- $host := (urlParse .Values.url).hostname | lower }}
{{- if has $host (list "" "localhost") }}{{ fail "With ingress.enabled, set url to an address such as https://stowplan.example.com" }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "stowplan.name" . }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ $host | quote }}], secretName: {{ . | quote }}}
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "stowplan.name" . }}, port: {name: http}}
{{- end }}
