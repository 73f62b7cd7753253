{{- /* Templates rather than crds/, so that an upgrade updates them. `npm run reference` writes the file. */}}
{{- if and .Values.crds .Release.IsInstall }}
{{- /* The install command has --take-ownership, for the CRDs of a trial. It must not take those of a running cert-manager. */}}
{{- $present := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "certificates.cert-manager.io" }}
{{- $name := dig "metadata" "labels" "app.kubernetes.io/name" "certloom" $present }}
{{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" .Release.Name $present }}
{{- if or (ne $name "certloom") (ne $release .Release.Name) }}
{{- fail "The CRDs belong to cert-manager or to another release. Install with --set crds=false, and see docs/guides/migration.md." }}
{{- end }}
{{- end }}
{{- if or .Values.crds .Values.admissionPolicies }}
{{- range .Files.Get "files/definitions.yaml" | fromYamlArray }}
{{- $isCrd := eq .kind "CustomResourceDefinition" }}
{{- if $isCrd }}
{{- /* To delete a CRD is to delete every object of its kind. */}}
{{- $_ := set .metadata "annotations" (merge (dict "helm.sh/resource-policy" "keep") (.metadata.annotations | default dict)) }}
{{- /* By this `certloom migrate` tells them from those of a release that is to go. */}}
{{- $_ := set .metadata "labels" (merge (dict "app.kubernetes.io/name" "certloom") (.metadata.labels | default dict)) }}
{{- end }}
{{- $_ := set .metadata "labels" (merge (.metadata.labels | default dict) (include "certloom.commonLabels" $ | fromYaml)) }}
{{- $isServed := true }}
{{- if hasPrefix "Mutating" .kind }}
{{- /* Not every cluster has this kind, and some have it only in beta. */}}
{{- if not ($.Capabilities.APIVersions.Has (printf "%s/%s" .apiVersion .kind)) }}
{{- $_ := set . "apiVersion" "admissionregistration.k8s.io/v1beta1" }}
{{- end }}
{{- $isServed = $.Capabilities.APIVersions.Has (printf "%s/%s" .apiVersion .kind) }}
{{- end }}
{{- if and $isServed (ternary $.Values.crds $.Values.admissionPolicies $isCrd) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
