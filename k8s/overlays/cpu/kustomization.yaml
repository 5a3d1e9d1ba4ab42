apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
components: [../../jobs]
images: [{name: unskew, newName: unskew}]   # put your registry in newName
