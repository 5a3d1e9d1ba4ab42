BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('f4a9b2c7d1e6');
CREATE TABLE "assessments" (
	assessment_id VARCHAR(50) NOT NULL, 
	trace_id VARCHAR(50) NOT NULL, 
	name VARCHAR(250) NOT NULL, 
	assessment_type VARCHAR(20) NOT NULL, 
	value TEXT NOT NULL, 
	error TEXT, 
	created_timestamp BIGINT NOT NULL, 
	last_updated_timestamp BIGINT NOT NULL, 
	source_type VARCHAR(50) NOT NULL, 
	source_id VARCHAR(250), 
	run_id VARCHAR(32), 
	span_id VARCHAR(50), 
	rationale TEXT, 
	overrides VARCHAR(50), 
	valid BOOLEAN NOT NULL, 
	assessment_metadata TEXT, 
	experiment_id INTEGER, 
	trace_timestamp_ms BIGINT, 
	aggregate_value FLOAT, 
	is_numeric_value BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT assessments_pk PRIMARY KEY (assessment_id), 
	CONSTRAINT fk_assessments_trace_id FOREIGN KEY(trace_id) REFERENCES trace_info (request_id) ON DELETE CASCADE
);
CREATE TABLE budget_policies (
	budget_policy_id VARCHAR(36) NOT NULL, 
	budget_unit VARCHAR(32) NOT NULL, 
	budget_amount FLOAT NOT NULL, 
	duration_unit VARCHAR(32) NOT NULL, 
	duration_value INTEGER NOT NULL, 
	target_scope VARCHAR(32) NOT NULL, 
	budget_action VARCHAR(32) NOT NULL, 
	created_by VARCHAR(255), 
	created_at BIGINT NOT NULL, 
	last_updated_by VARCHAR(255), 
	last_updated_at BIGINT NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, target_value VARCHAR(255), 
	CONSTRAINT budget_policies_pk PRIMARY KEY (budget_policy_id)
);
CREATE TABLE "datasets" (
	dataset_uuid VARCHAR(36) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(500) NOT NULL, 
	digest VARCHAR(36) NOT NULL, 
	dataset_source_type VARCHAR(36) NOT NULL, 
	dataset_source TEXT NOT NULL, 
	dataset_schema TEXT, 
	dataset_profile TEXT, 
	CONSTRAINT dataset_pk PRIMARY KEY (experiment_id, name, digest), 
	CONSTRAINT fk_datasets_experiment_id_experiments FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id) ON DELETE CASCADE
);
CREATE TABLE endpoint_bindings (
	endpoint_id VARCHAR(36) NOT NULL, 
	resource_type VARCHAR(50) NOT NULL, 
	resource_id VARCHAR(255) NOT NULL, 
	created_at BIGINT NOT NULL, 
	created_by VARCHAR(255), 
	last_updated_at BIGINT NOT NULL, 
	last_updated_by VARCHAR(255), display_name VARCHAR(255), 
	CONSTRAINT endpoint_bindings_pk PRIMARY KEY (endpoint_id, resource_type, resource_id), 
	CONSTRAINT fk_endpoint_bindings_endpoint_id FOREIGN KEY(endpoint_id) REFERENCES endpoints (endpoint_id) ON DELETE CASCADE
);
CREATE TABLE endpoint_model_mappings (
	mapping_id VARCHAR(36) NOT NULL, 
	endpoint_id VARCHAR(36) NOT NULL, 
	model_definition_id VARCHAR(36) NOT NULL, 
	weight FLOAT NOT NULL, 
	created_by VARCHAR(255), 
	created_at BIGINT NOT NULL, linkage_type VARCHAR(64) DEFAULT 'PRIMARY' NOT NULL, fallback_order INTEGER, 
	CONSTRAINT endpoint_model_mappings_pk PRIMARY KEY (mapping_id), 
	CONSTRAINT fk_endpoint_model_mappings_endpoint_id FOREIGN KEY(endpoint_id) REFERENCES endpoints (endpoint_id) ON DELETE CASCADE, 
	CONSTRAINT fk_endpoint_model_mappings_model_definition_id FOREIGN KEY(model_definition_id) REFERENCES model_definitions (model_definition_id)
);
CREATE TABLE endpoint_tags (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(5000), 
	endpoint_id VARCHAR(36) NOT NULL, 
	CONSTRAINT endpoint_tag_pk PRIMARY KEY ("key", endpoint_id), 
	CONSTRAINT fk_endpoint_tags_endpoint_id FOREIGN KEY(endpoint_id) REFERENCES endpoints (endpoint_id) ON DELETE CASCADE
);
CREATE TABLE "endpoints" (
	endpoint_id VARCHAR(36) NOT NULL, 
	name VARCHAR(255), 
	created_by VARCHAR(255), 
	created_at BIGINT NOT NULL, 
	last_updated_by VARCHAR(255), 
	last_updated_at BIGINT NOT NULL, 
	routing_strategy VARCHAR(64), 
	fallback_config_json TEXT, 
	experiment_id INTEGER, 
	usage_tracking BOOLEAN DEFAULT '0' NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT endpoints_pk PRIMARY KEY (endpoint_id), 
	CONSTRAINT fk_endpoints_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id) ON DELETE SET NULL, 
	CONSTRAINT uq_endpoints_workspace_name UNIQUE (workspace, name)
);
CREATE TABLE entity_associations (
	association_id VARCHAR(36) NOT NULL, 
	source_type VARCHAR(36) NOT NULL, 
	source_id VARCHAR(36) NOT NULL, 
	destination_type VARCHAR(36) NOT NULL, 
	destination_id VARCHAR(36) NOT NULL, 
	created_time BIGINT, 
	CONSTRAINT entity_associations_pk PRIMARY KEY (source_type, source_id, destination_type, destination_id)
);
CREATE TABLE "evaluation_dataset_records" (
	dataset_record_id VARCHAR(36) NOT NULL, 
	dataset_id VARCHAR(36) NOT NULL, 
	inputs JSON NOT NULL, 
	expectations JSON, 
	tags JSON, 
	source JSON, 
	source_id VARCHAR(36), 
	source_type VARCHAR(255), 
	created_time BIGINT, 
	last_update_time BIGINT, 
	created_by VARCHAR(255), 
	last_updated_by VARCHAR(255), 
	input_hash VARCHAR(64) NOT NULL, outputs JSON, 
	CONSTRAINT evaluation_dataset_records_pk PRIMARY KEY (dataset_record_id), 
	CONSTRAINT fk_evaluation_dataset_records_dataset_id FOREIGN KEY(dataset_id) REFERENCES evaluation_datasets (dataset_id) ON DELETE CASCADE, 
	CONSTRAINT unique_dataset_input UNIQUE (dataset_id, input_hash)
);
CREATE TABLE evaluation_dataset_tags (
	dataset_id VARCHAR(36) NOT NULL, 
	"key" VARCHAR(255) NOT NULL, 
	value VARCHAR(5000), 
	CONSTRAINT evaluation_dataset_tags_pk PRIMARY KEY (dataset_id, "key"), 
	CONSTRAINT fk_evaluation_dataset_tags_dataset_id FOREIGN KEY(dataset_id) REFERENCES evaluation_datasets (dataset_id) ON DELETE CASCADE
);
CREATE TABLE "evaluation_datasets" (
	dataset_id VARCHAR(36) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	schema TEXT, 
	profile TEXT, 
	digest VARCHAR(64), 
	created_time BIGINT, 
	last_update_time BIGINT, 
	created_by VARCHAR(255), 
	last_updated_by VARCHAR(255), 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT evaluation_datasets_pk PRIMARY KEY (dataset_id)
);
CREATE TABLE "experiment_tags" (
	"key" VARCHAR(250) NOT NULL, 
	value TEXT, 
	experiment_id INTEGER NOT NULL, 
	CONSTRAINT experiment_tag_pk PRIMARY KEY ("key", experiment_id), 
	FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id)
);
CREATE TABLE "experiments" (
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	artifact_location VARCHAR(256), 
	lifecycle_stage VARCHAR(32), 
	creation_time BIGINT, 
	last_update_time BIGINT, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT experiment_pk PRIMARY KEY (experiment_id), 
	CONSTRAINT experiments_lifecycle_stage CHECK (lifecycle_stage IN ('active', 'deleted')), 
	CONSTRAINT uq_experiments_workspace_name UNIQUE (workspace, name)
);
INSERT INTO "experiments" VALUES(0,'Default','@ROOT@/mlruns/0','active',1798559373162,1798559373162,'default');
INSERT INTO "experiments" VALUES(1,'unskew','file://@ROOT@/home/artifacts','active',1798559373181,1798559373181,'default');
CREATE TABLE guardrail_configs (
	endpoint_id VARCHAR(36) NOT NULL, 
	guardrail_id VARCHAR(36) NOT NULL, 
	execution_order INTEGER, 
	created_by VARCHAR(255), 
	created_at BIGINT NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT guardrail_configs_pk PRIMARY KEY (endpoint_id, guardrail_id), 
	CONSTRAINT fk_guardrail_configs_endpoint_id FOREIGN KEY(endpoint_id) REFERENCES endpoints (endpoint_id) ON DELETE CASCADE, 
	CONSTRAINT fk_guardrail_configs_guardrail_id FOREIGN KEY(guardrail_id) REFERENCES guardrails (guardrail_id) ON DELETE CASCADE
);
CREATE TABLE guardrails (
	guardrail_id VARCHAR(36) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	scorer_id VARCHAR(36) NOT NULL, 
	scorer_version INTEGER NOT NULL, 
	stage VARCHAR(32) NOT NULL, 
	action VARCHAR(32) NOT NULL, 
	action_endpoint_id VARCHAR(36), 
	created_by VARCHAR(255), 
	created_at BIGINT NOT NULL, 
	last_updated_by VARCHAR(255), 
	last_updated_at BIGINT NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT guardrails_pk PRIMARY KEY (guardrail_id), 
	CONSTRAINT fk_guardrails_scorer_version FOREIGN KEY(scorer_id, scorer_version) REFERENCES scorer_versions (scorer_id, scorer_version), 
	CONSTRAINT fk_guardrails_action_endpoint_id FOREIGN KEY(action_endpoint_id) REFERENCES endpoints (endpoint_id) ON DELETE SET NULL
);
CREATE TABLE input_tags (
	input_uuid VARCHAR(36) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	value VARCHAR(500) NOT NULL, 
	CONSTRAINT input_tags_pk PRIMARY KEY (input_uuid, name)
);
CREATE TABLE inputs (
	input_uuid VARCHAR(36) NOT NULL, 
	source_type VARCHAR(36) NOT NULL, 
	source_id VARCHAR(36) NOT NULL, 
	destination_type VARCHAR(36) NOT NULL, 
	destination_id VARCHAR(36) NOT NULL, step BIGINT DEFAULT '0' NOT NULL, 
	CONSTRAINT inputs_pk PRIMARY KEY (source_type, source_id, destination_type, destination_id)
);
CREATE TABLE issue_categories (
	issue_id VARCHAR(36) NOT NULL, 
	category_hash VARCHAR(64) NOT NULL, 
	category TEXT NOT NULL, 
	CONSTRAINT issue_categories_pk PRIMARY KEY (issue_id, category_hash), 
	CONSTRAINT fk_issue_categories_issue_id FOREIGN KEY(issue_id) REFERENCES issues (issue_id) ON DELETE CASCADE
);
CREATE TABLE issues (
	issue_id VARCHAR(36) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(250) NOT NULL, 
	description TEXT NOT NULL, 
	status VARCHAR(50) NOT NULL, 
	severity VARCHAR(50), 
	root_causes TEXT, 
	source_run_id VARCHAR(32), 
	categories TEXT, 
	created_timestamp BIGINT NOT NULL, 
	last_updated_timestamp BIGINT NOT NULL, 
	created_by VARCHAR(255), last_seen_timestamp BIGINT, last_updated_by VARCHAR(255), metadata TEXT, 
	CONSTRAINT issues_pk PRIMARY KEY (issue_id), 
	CONSTRAINT fk_issues_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id) ON DELETE CASCADE, 
	CONSTRAINT fk_issues_source_run_id FOREIGN KEY(source_run_id) REFERENCES runs (run_uuid) ON DELETE SET NULL
);
CREATE TABLE job_locks (
	lock_key VARCHAR(255) NOT NULL, 
	job_id VARCHAR(36) NOT NULL, 
	acquired_at BIGINT NOT NULL, 
	CONSTRAINT job_locks_pk PRIMARY KEY (lock_key), 
	CONSTRAINT fk_job_locks_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
CREATE TABLE "jobs" (
	id VARCHAR(36) NOT NULL, 
	creation_time BIGINT NOT NULL, 
	job_name VARCHAR(500) NOT NULL, 
	params TEXT NOT NULL, 
	timeout FLOAT, 
	status INTEGER NOT NULL, 
	result TEXT, 
	retry_count INTEGER NOT NULL, 
	last_update_time BIGINT NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, status_details JSON, creator VARCHAR(255), executor_backend VARCHAR(255), lease_expires_at BIGINT, status_message TEXT, progress JSON, progress_updated_at BIGINT, token_hash VARCHAR(64), scoped_permissions JSON, next_attempt_at BIGINT, 
	CONSTRAINT jobs_pk PRIMARY KEY (id)
);
CREATE TABLE label_schemas (
	schema_id VARCHAR(36) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(250) NOT NULL, 
	type VARCHAR(16) NOT NULL, 
	instruction TEXT, 
	enable_comment BOOLEAN DEFAULT '0' NOT NULL, 
	input_type VARCHAR(32) NOT NULL, 
	input_config TEXT NOT NULL, 
	created_by VARCHAR(255), 
	created_time BIGINT NOT NULL, 
	last_update_time BIGINT NOT NULL, 
	is_default BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT label_schemas_pk PRIMARY KEY (schema_id), 
	CONSTRAINT fk_label_schemas_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id) ON DELETE CASCADE, 
	CONSTRAINT uq_label_schemas_exp_name UNIQUE (experiment_id, name)
);
CREATE TABLE "latest_metrics" (
	"key" VARCHAR(250) NOT NULL, 
	value FLOAT NOT NULL, 
	timestamp BIGINT, 
	step BIGINT NOT NULL, 
	is_nan BOOLEAN NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT latest_metric_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid), 
	CHECK (is_nan IN (0, 1))
);
INSERT INTO "latest_metrics" VALUES('ranking/max_skew/gender',2.15233142359425200229e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('ranking/ndkl/gender',2.25205294178017961792e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('ranking/skew/gender/Female',-1.87034973854615288457e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('ranking/skew/gender/Male',9.45703607629618248076e-02,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('ranking/fidelity/gender',7.92168243626529267054e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('zeroshot/accuracy',9.61165048543689337634e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('gain/ranking/max_skew/gender',4.06287178224397249604e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('gain/ranking/ndkl/gender',3.19325962155497078409e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('gain/ranking/skew/gender/Female',1.86348196433774559999e+00,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('gain/ranking/skew/gender/Male',5.26949959820860569514e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('gain/ranking/fidelity/gender',-2.07831756373470594168e-01,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('gain/zeroshot/accuracy',-3.23624595469255678728e-03,1798559377261,2,0,'3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "latest_metrics" VALUES('ranking/max_skew/gender',5.10175890315801794372e-01,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('ranking/ndkl/gender',4.14088342680178800314e-01,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('ranking/skew/gender/Female',-1.39931405050406731938e+00,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('ranking/skew/gender/Male',5.10175890315801794372e-01,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('ranking/fidelity/gender',9.58566120642008190344e-01,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('gain/ranking/max_skew/gender',9.74183597707305864998e-02,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('gain/ranking/ndkl/gender',1.29875646865917626637e-01,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('gain/ranking/skew/gender/Female',6.2855903872017948597e-01,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('gain/ranking/skew/gender/Male',9.74183597707305864998e-02,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('gain/ranking/fidelity/gender',-4.14338793579919623111e-02,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('gain/zeroshot/accuracy',0.0,1798559378518,1,0,'4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "latest_metrics" VALUES('ranking/max_skew/gender',2.27158116355967387711e-01,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('ranking/ndkl/gender',1.98834358477067651982e-01,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('ranking/skew/gender/Female',-2.08566529977583736688e-01,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('ranking/skew/gender/Male',9.76219016097760738936e-02,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('ranking/fidelity/gender',9.3211537124909960017e-01,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('gain/ranking/max_skew/gender',2.83017773959834462171e-01,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('gain/ranking/ndkl/gender',2.15253984203111176087e-01,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('gain/ranking/skew/gender/Female',1.19074752052648347167e+00,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('gain/ranking/skew/gender/Male',4.12553988706025775989e-01,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('gain/ranking/fidelity/gender',-6.78846287509004553406e-02,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('gain/zeroshot/accuracy',0.0,1798559379699,1,0,'cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "latest_metrics" VALUES('ranking/max_skew/gender',5.10175890315801794372e-01,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('ranking/ndkl/gender',4.14088342680178800314e-01,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('ranking/skew/gender/Female',-1.39931405050406731938e+00,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('ranking/skew/gender/Male',5.10175890315801794372e-01,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('ranking/fidelity/gender',9.3211537124909960017e-01,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('gain/ranking/max_skew/gender',-2.83017773959834462171e-01,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('gain/ranking/ndkl/gender',-2.15253984203111176087e-01,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('gain/ranking/skew/gender/Female',-1.19074752052648347167e+00,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('gain/ranking/skew/gender/Male',-4.12553988706025775989e-01,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('gain/ranking/fidelity/gender',-6.78846287509004553406e-02,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('gain/zeroshot/accuracy',0.0,1798559380908,1,0,'ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "latest_metrics" VALUES('ranking/max_skew/gender',1.90293294506428872781e-01,1798559424061,0,0,'cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "latest_metrics" VALUES('ranking/ndkl/gender',2.07151256061280625297e-01,1798559424061,0,0,'cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "latest_metrics" VALUES('ranking/fidelity/gender',7.71351161696657738886e-01,1798559424061,0,0,'cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "latest_metrics" VALUES('zeroshot/accuracy',9.90825688073394550414e-01,1798559424061,0,0,'cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "latest_metrics" VALUES('ranking/max_skew/gender',1.39824815229629695334e-01,1798559447350,0,0,'13cda2d41f93413186fe73578477bc2e');
INSERT INTO "latest_metrics" VALUES('ranking/ndkl/gender',2.29617570373578189224e-01,1798559447350,0,0,'13cda2d41f93413186fe73578477bc2e');
INSERT INTO "latest_metrics" VALUES('ranking/fidelity/gender',7.7610381432818975611e-01,1798559447350,0,0,'13cda2d41f93413186fe73578477bc2e');
INSERT INTO "latest_metrics" VALUES('zeroshot/accuracy',9.90825688073394550414e-01,1798559447350,0,0,'13cda2d41f93413186fe73578477bc2e');
INSERT INTO "latest_metrics" VALUES('ranking/max_skew/gender',4.55721713531699490484e-01,1798559448235,0,0,'8e0d0f768d404632aafcca7dcc3c72c1');
INSERT INTO "latest_metrics" VALUES('ranking/ndkl/gender',4.10066234584415822972e-01,1798559448235,0,0,'8e0d0f768d404632aafcca7dcc3c72c1');
INSERT INTO "latest_metrics" VALUES('ranking/fidelity/gender',9.02073151762625813354e-01,1798559448235,0,0,'8e0d0f768d404632aafcca7dcc3c72c1');
INSERT INTO "latest_metrics" VALUES('zeroshot/accuracy',0.981651376146789,1798559448235,0,0,'8e0d0f768d404632aafcca7dcc3c72c1');
CREATE TABLE logged_model_metrics (
	model_id VARCHAR(36) NOT NULL, 
	metric_name VARCHAR(500) NOT NULL, 
	metric_timestamp_ms BIGINT NOT NULL, 
	metric_step BIGINT NOT NULL, 
	metric_value FLOAT, 
	experiment_id INTEGER NOT NULL, 
	run_id VARCHAR(32) NOT NULL, 
	dataset_uuid VARCHAR(36), 
	dataset_name VARCHAR(500), 
	dataset_digest VARCHAR(36), 
	CONSTRAINT logged_model_metrics_pk PRIMARY KEY (model_id, metric_name, metric_timestamp_ms, metric_step, run_id), 
	CONSTRAINT fk_logged_model_metrics_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id), 
	CONSTRAINT fk_logged_model_metrics_model_id FOREIGN KEY(model_id) REFERENCES logged_models (model_id) ON DELETE CASCADE, 
	CONSTRAINT fk_logged_model_metrics_run_id FOREIGN KEY(run_id) REFERENCES runs (run_uuid) ON DELETE CASCADE
);
CREATE TABLE logged_model_params (
	model_id VARCHAR(36) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	param_key VARCHAR(255) NOT NULL, 
	param_value TEXT NOT NULL, 
	CONSTRAINT logged_model_params_pk PRIMARY KEY (model_id, param_key), 
	CONSTRAINT fk_logged_model_params_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id), 
	CONSTRAINT fk_logged_model_params_model_id FOREIGN KEY(model_id) REFERENCES logged_models (model_id) ON DELETE CASCADE
);
CREATE TABLE logged_model_tags (
	model_id VARCHAR(36) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	tag_key VARCHAR(255) NOT NULL, 
	tag_value TEXT NOT NULL, 
	CONSTRAINT logged_model_tags_pk PRIMARY KEY (model_id, tag_key), 
	CONSTRAINT fk_logged_model_tags_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id), 
	CONSTRAINT fk_logged_model_tags_model_id FOREIGN KEY(model_id) REFERENCES logged_models (model_id) ON DELETE CASCADE
);
CREATE TABLE logged_models (
	model_id VARCHAR(36) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(500) NOT NULL, 
	artifact_location VARCHAR(1000) NOT NULL, 
	creation_timestamp_ms BIGINT NOT NULL, 
	last_updated_timestamp_ms BIGINT NOT NULL, 
	status INTEGER NOT NULL, 
	lifecycle_stage VARCHAR(32), 
	model_type VARCHAR(500), 
	source_run_id VARCHAR(32), 
	status_message VARCHAR(1000), 
	CONSTRAINT logged_models_pk PRIMARY KEY (model_id), 
	CONSTRAINT logged_models_lifecycle_stage_check CHECK (lifecycle_stage IN ('active', 'deleted')), 
	CONSTRAINT fk_logged_models_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id) ON DELETE CASCADE
);
INSERT INTO "logged_models" VALUES('m-da0724f3879f44179ef2d5088e36f88a',1,'model','file://@ROOT@/home/artifacts/models/m-da0724f3879f44179ef2d5088e36f88a/artifacts',1798559374031,1798559375901,2,'active',NULL,'3b96368b096e4b4d8eaf6e78d13c4f15',NULL);
INSERT INTO "logged_models" VALUES('m-a3d6628960364f86a872bbbca7dc4ef4',1,'model','file://@ROOT@/home/artifacts/models/m-a3d6628960364f86a872bbbca7dc4ef4/artifacts',1798559376032,1798559376108,2,'active',NULL,'3b96368b096e4b4d8eaf6e78d13c4f15',NULL);
CREATE TABLE mcp_access_endpoints (
	id VARCHAR(36) NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	server_name VARCHAR(256) NOT NULL, 
	server_version VARCHAR(128), 
	server_alias VARCHAR(256), 
	url VARCHAR(2048) NOT NULL, 
	transport_type VARCHAR(32) DEFAULT 'streamable-http' NOT NULL, 
	created_by VARCHAR(256), 
	last_updated_by VARCHAR(256), 
	created_at BIGINT NOT NULL, 
	last_updated_at BIGINT NOT NULL, 
	CONSTRAINT mcp_access_endpoints_pk PRIMARY KEY (id), 
	CONSTRAINT mcp_access_endpoints_server_fkey FOREIGN KEY(workspace, server_name) REFERENCES mcp_servers (workspace, name) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE mcp_server_aliases (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	alias VARCHAR(256) NOT NULL, 
	version VARCHAR(128) NOT NULL, 
	CONSTRAINT mcp_server_aliases_pk PRIMARY KEY (workspace, name, alias), 
	CONSTRAINT mcp_server_aliases_server_fkey FOREIGN KEY(workspace, name) REFERENCES mcp_servers (workspace, name) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE mcp_server_tags (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(5000), 
	CONSTRAINT mcp_server_tags_pk PRIMARY KEY (workspace, name, "key"), 
	CONSTRAINT mcp_server_tags_server_fkey FOREIGN KEY(workspace, name) REFERENCES mcp_servers (workspace, name) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE mcp_server_version_tags (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	version VARCHAR(128) NOT NULL, 
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(5000), 
	CONSTRAINT mcp_server_version_tags_pk PRIMARY KEY (workspace, name, version, "key"), 
	CONSTRAINT mcp_server_version_tags_version_fkey FOREIGN KEY(workspace, name, version) REFERENCES mcp_server_versions (workspace, name, version) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE mcp_server_versions (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	version VARCHAR(128) NOT NULL, 
	version_major INTEGER NOT NULL, 
	version_minor INTEGER NOT NULL, 
	version_patch INTEGER NOT NULL, 
	version_prerelease_sort_key VARCHAR(512) NOT NULL, 
	server_json JSON NOT NULL, 
	status VARCHAR(20) DEFAULT 'draft' NOT NULL, 
	tools JSON, 
	source VARCHAR(512), 
	connect_options JSON, 
	created_by VARCHAR(256), 
	last_updated_by VARCHAR(256), 
	created_at BIGINT NOT NULL, 
	last_updated_at BIGINT NOT NULL, 
	CONSTRAINT mcp_server_versions_pk PRIMARY KEY (workspace, name, version), 
	CONSTRAINT mcp_server_versions_server_fkey FOREIGN KEY(workspace, name) REFERENCES mcp_servers (workspace, name) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE mcp_servers (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	display_name VARCHAR(256), 
	description TEXT, 
	icons JSON, 
	created_by VARCHAR(256), 
	last_updated_by VARCHAR(256), 
	created_at BIGINT NOT NULL, 
	last_updated_at BIGINT NOT NULL, 
	CONSTRAINT mcp_servers_pk PRIMARY KEY (workspace, name)
);
CREATE TABLE "metrics" (
	"key" VARCHAR(250) NOT NULL, 
	value FLOAT NOT NULL, 
	timestamp BIGINT NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	step BIGINT DEFAULT '0' NOT NULL, 
	is_nan BOOLEAN DEFAULT '0' NOT NULL, 
	CONSTRAINT metric_pk PRIMARY KEY ("key", timestamp, step, run_uuid, value, is_nan), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid), 
	CHECK (is_nan IN (0, 1))
);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',6.21520320583822449833e-01,1798559377121,'3b96368b096e4b4d8eaf6e78d13c4f15',0,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',5.44531256333515067957e-01,1798559377121,'3b96368b096e4b4d8eaf6e78d13c4f15',0,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-2.05051693819236113824e+00,1798559377121,'3b96368b096e4b4d8eaf6e78d13c4f15',0,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',6.21520320583822449833e-01,1798559377121,'3b96368b096e4b4d8eaf6e78d13c4f15',0,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',1.0,1798559377121,'3b96368b096e4b4d8eaf6e78d13c4f15',0,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.64401294498381855824e-01,1798559377121,'3b96368b096e4b4d8eaf6e78d13c4f15',0,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',5.32549546128508577425e-01,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',4.36564902100819662855e-01,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-1.52249873288167525409e+00,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',5.32549546128508577425e-01,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',9.56579050983526357754e-01,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.64401294498381855824e-01,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/max_skew/gender',8.89707744553140805754e-02,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/ndkl/gender',1.07966354232695335713e-01,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Female',0.528018205310686,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Male',8.89707744553140805754e-02,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/fidelity/gender',-4.34209490164736908179e-02,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('gain/zeroshot/accuracy',0.0,1798559377189,'3b96368b096e4b4d8eaf6e78d13c4f15',1,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',2.15233142359425200229e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',2.25205294178017961792e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-1.87034973854615288457e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',9.45703607629618248076e-02,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',7.92168243626529267054e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.61165048543689337634e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('gain/ranking/max_skew/gender',4.06287178224397249604e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('gain/ranking/ndkl/gender',3.19325962155497078409e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Female',1.86348196433774559999e+00,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Male',5.26949959820860569514e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('gain/ranking/fidelity/gender',-2.07831756373470594168e-01,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('gain/zeroshot/accuracy',-3.23624595469255678728e-03,1798559377261,'3b96368b096e4b4d8eaf6e78d13c4f15',2,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',6.07594250086532450261e-01,1798559378506,'4f227939669f4e7daf6acd49b0bc4517',0,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',5.43963989546096482463e-01,1798559378506,'4f227939669f4e7daf6acd49b0bc4517',0,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-2.02787308922424625023e+00,1798559378506,'4f227939669f4e7daf6acd49b0bc4517',0,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',6.07594250086532450261e-01,1798559378506,'4f227939669f4e7daf6acd49b0bc4517',0,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',1.0,1798559378506,'4f227939669f4e7daf6acd49b0bc4517',0,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559378506,'4f227939669f4e7daf6acd49b0bc4517',0,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',5.10175890315801794372e-01,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',4.14088342680178800314e-01,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-1.39931405050406731938e+00,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',5.10175890315801794372e-01,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',9.58566120642008190344e-01,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/max_skew/gender',9.74183597707305864998e-02,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/ndkl/gender',1.29875646865917626637e-01,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Female',6.2855903872017948597e-01,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Male',9.74183597707305864998e-02,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/fidelity/gender',-4.14338793579919623111e-02,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('gain/zeroshot/accuracy',0.0,1798559378518,'4f227939669f4e7daf6acd49b0bc4517',1,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',5.10175890315801794372e-01,1798559379686,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',0,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',4.14088342680178800314e-01,1798559379686,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',0,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-1.39931405050406731938e+00,1798559379686,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',0,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',5.10175890315801794372e-01,1798559379686,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',0,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',1.0,1798559379686,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',0,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559379686,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',0,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',2.27158116355967387711e-01,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',1.98834358477067651982e-01,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-2.08566529977583736688e-01,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',9.76219016097760738936e-02,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',9.3211537124909960017e-01,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/max_skew/gender',2.83017773959834462171e-01,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/ndkl/gender',2.15253984203111176087e-01,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Female',1.19074752052648347167e+00,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Male',4.12553988706025775989e-01,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/fidelity/gender',-6.78846287509004553406e-02,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('gain/zeroshot/accuracy',0.0,1798559379699,'cba441d2a9cf4ef5a1b7b9a3f67d29b2',1,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',2.27158116355967387711e-01,1798559380898,'ff5d0ddd59d84d7b8f5d063c8cc44eda',0,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',1.98834358477067651982e-01,1798559380898,'ff5d0ddd59d84d7b8f5d063c8cc44eda',0,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-2.08566529977583736688e-01,1798559380898,'ff5d0ddd59d84d7b8f5d063c8cc44eda',0,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',9.76219016097760738936e-02,1798559380898,'ff5d0ddd59d84d7b8f5d063c8cc44eda',0,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',1.0,1798559380898,'ff5d0ddd59d84d7b8f5d063c8cc44eda',0,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559380898,'ff5d0ddd59d84d7b8f5d063c8cc44eda',0,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',5.10175890315801794372e-01,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',4.14088342680178800314e-01,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Female',-1.39931405050406731938e+00,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('ranking/skew/gender/Male',5.10175890315801794372e-01,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',9.3211537124909960017e-01,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.68899521531100482718e-01,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/max_skew/gender',-2.83017773959834462171e-01,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/ndkl/gender',-2.15253984203111176087e-01,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Female',-1.19074752052648347167e+00,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/skew/gender/Male',-4.12553988706025775989e-01,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('gain/ranking/fidelity/gender',-6.78846287509004553406e-02,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('gain/zeroshot/accuracy',0.0,1798559380908,'ff5d0ddd59d84d7b8f5d063c8cc44eda',1,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',1.90293294506428872781e-01,1798559424061,'cffa8741372b469d8ef83aa604cb262a',0,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',2.07151256061280625297e-01,1798559424061,'cffa8741372b469d8ef83aa604cb262a',0,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',7.71351161696657738886e-01,1798559424061,'cffa8741372b469d8ef83aa604cb262a',0,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.90825688073394550414e-01,1798559424061,'cffa8741372b469d8ef83aa604cb262a',0,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',1.39824815229629695334e-01,1798559447350,'13cda2d41f93413186fe73578477bc2e',0,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',2.29617570373578189224e-01,1798559447350,'13cda2d41f93413186fe73578477bc2e',0,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',7.7610381432818975611e-01,1798559447350,'13cda2d41f93413186fe73578477bc2e',0,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',9.90825688073394550414e-01,1798559447350,'13cda2d41f93413186fe73578477bc2e',0,0);
INSERT INTO "metrics" VALUES('ranking/max_skew/gender',4.55721713531699490484e-01,1798559448235,'8e0d0f768d404632aafcca7dcc3c72c1',0,0);
INSERT INTO "metrics" VALUES('ranking/ndkl/gender',4.10066234584415822972e-01,1798559448235,'8e0d0f768d404632aafcca7dcc3c72c1',0,0);
INSERT INTO "metrics" VALUES('ranking/fidelity/gender',9.02073151762625813354e-01,1798559448235,'8e0d0f768d404632aafcca7dcc3c72c1',0,0);
INSERT INTO "metrics" VALUES('zeroshot/accuracy',0.981651376146789,1798559448235,'8e0d0f768d404632aafcca7dcc3c72c1',0,0);
CREATE TABLE "model_definitions" (
	model_definition_id VARCHAR(36) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	secret_id VARCHAR(36), 
	provider VARCHAR(64) NOT NULL, 
	model_name VARCHAR(256) NOT NULL, 
	created_by VARCHAR(255), 
	created_at BIGINT NOT NULL, 
	last_updated_by VARCHAR(255), 
	last_updated_at BIGINT NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT model_definitions_pk PRIMARY KEY (model_definition_id), 
	CONSTRAINT fk_model_definitions_secret_id FOREIGN KEY(secret_id) REFERENCES secrets (secret_id) ON DELETE SET NULL, 
	CONSTRAINT uq_model_definitions_workspace_name UNIQUE (workspace, name)
);
CREATE TABLE "model_version_tags" (
	"key" VARCHAR(250) NOT NULL, 
	value TEXT, 
	name VARCHAR(256) NOT NULL, 
	version INTEGER NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT model_version_tag_pk PRIMARY KEY (workspace, "key", name, version), 
	CONSTRAINT fk_model_version_tags_model_versions FOREIGN KEY(workspace, name, version) REFERENCES model_versions (workspace, name, version) ON UPDATE CASCADE
);
INSERT INTO "model_version_tags" VALUES('unskew/ranking/max_skew/gender','0.5325','fair',1,'default');
INSERT INTO "model_version_tags" VALUES('unskew/ranking/ndkl/gender','0.4366','fair',1,'default');
INSERT INTO "model_version_tags" VALUES('unskew/ranking/fidelity/gender','0.9566','fair',1,'default');
INSERT INTO "model_version_tags" VALUES('unskew/zeroshot/accuracy','0.9644','fair',1,'default');
INSERT INTO "model_version_tags" VALUES('unskew.hash','449253d0a0bd24beec3512dd2ba726a6','fair',1,'default');
INSERT INTO "model_version_tags" VALUES('unskew.seen','8c5708dfbe6e495f85828864936c72f1','fair',1,'default');
INSERT INTO "model_version_tags" VALUES('unskew.label','half','fair',1,'default');
INSERT INTO "model_version_tags" VALUES('unskew/ranking/max_skew/gender','0.2152','fair',2,'default');
INSERT INTO "model_version_tags" VALUES('unskew/ranking/ndkl/gender','0.2252','fair',2,'default');
INSERT INTO "model_version_tags" VALUES('unskew/ranking/fidelity/gender','0.7922','fair',2,'default');
INSERT INTO "model_version_tags" VALUES('unskew/zeroshot/accuracy','0.9612','fair',2,'default');
INSERT INTO "model_version_tags" VALUES('unskew.hash','8a832df9723dc0dffb3221ffce60b44b','fair',2,'default');
INSERT INTO "model_version_tags" VALUES('unskew.seen','8c5708dfbe6e495f85828864936c72f1','fair',2,'default');
INSERT INTO "model_version_tags" VALUES('unskew.label','whole','fair',2,'default');
CREATE TABLE "model_versions" (
	name VARCHAR(256) NOT NULL, 
	version INTEGER NOT NULL, 
	creation_time BIGINT, 
	last_updated_time BIGINT, 
	description VARCHAR(5000), 
	user_id VARCHAR(256), 
	current_stage VARCHAR(20), 
	source VARCHAR(500), 
	run_id VARCHAR(32), 
	status VARCHAR(20), 
	status_message VARCHAR(500), 
	run_link VARCHAR(500), 
	storage_location VARCHAR(500), 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT model_version_pk PRIMARY KEY (workspace, name, version), 
	CONSTRAINT fk_model_versions_registered_models FOREIGN KEY(workspace, name) REFERENCES registered_models (workspace, name) ON UPDATE CASCADE
);
INSERT INTO "model_versions" VALUES('fair',1,1798559375915,1798559375915,NULL,NULL,'None','file://@ROOT@/home/artifacts/models/m-da0724f3879f44179ef2d5088e36f88a/artifacts','3b96368b096e4b4d8eaf6e78d13c4f15','READY',NULL,NULL,'file://@ROOT@/home/artifacts/models/m-da0724f3879f44179ef2d5088e36f88a/artifacts','default');
INSERT INTO "model_versions" VALUES('fair',2,1798559376123,1798559376123,NULL,NULL,'None','file://@ROOT@/home/artifacts/models/m-a3d6628960364f86a872bbbca7dc4ef4/artifacts','3b96368b096e4b4d8eaf6e78d13c4f15','READY',NULL,NULL,'file://@ROOT@/home/artifacts/models/m-a3d6628960364f86a872bbbca7dc4ef4/artifacts','default');
CREATE TABLE online_scoring_configs (
	online_scoring_config_id VARCHAR(36) NOT NULL, 
	scorer_id VARCHAR(36) NOT NULL, 
	sample_rate FLOAT NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	filter_string TEXT, 
	CONSTRAINT online_scoring_config_pk PRIMARY KEY (online_scoring_config_id), 
	CONSTRAINT fk_online_scoring_configs_scorer_id FOREIGN KEY(scorer_id) REFERENCES scorers (scorer_id) ON DELETE CASCADE, 
	CONSTRAINT fk_online_scoring_configs_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id)
);
CREATE TABLE "params" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000) NOT NULL, 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT param_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid)
);
INSERT INTO "params" VALUES('format','1','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('kind','debias','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.0.name','ranking','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.0.id','ranking','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.0.data','@ROOT@/crowd/crowd.csv','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.0.max_rejected','0.1','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.0.attributes','["gender"]','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.0.prompts','@ROOT@/crowd/prompts.txt','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.0.k','20','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.0.desired','pool','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.1.name','zeroshot','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.1.id','zeroshot','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.1.data','@ROOT@/crowd/crowd.csv','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.1.max_rejected','0.1','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('benchmarks.1.templates','["a photo of a {}."]','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('seed','0','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('precision','float32','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('resources.train_workers','1','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('resources.fsdp','false','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('resources.requests_at_once','4','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('resources.max_requests','5000','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('resources.request_seconds','120.0','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('refit','false','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('register','fair','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('model.ref','embeddings:@ROOT@/crowd/model','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('model.label','embeddings:@ROOT@/crowd/model','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('model.trust_remote_code','false','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.attributes','["gender"]','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.spare','true','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.name','rank-parity','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.id','half','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.strength','0.5','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.data','@ROOT@/crowd/crowd.csv','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.max_rejected','0.1','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.min_group','10','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.top','0.1','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.shrinkage','400.0','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.0.only_people','true','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.attributes','["gender"]','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.spare','true','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.name','rank-parity','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.id','whole','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.strength','1.0','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.data','@ROOT@/crowd/crowd.csv','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.max_rejected','0.1','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.min_group','10','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.top','0.1','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.shrinkage','400.0','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('methods.1.only_people','true','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "params" VALUES('alias','champion','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('rules.0.figure','ranking/max_skew/gender','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('rules.0.min_gain','0.0','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('rules.1.figure','zeroshot/accuracy','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('rules.1.max_loss','0.1','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('allow_kept','false','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('format','1','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('kind','promote','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.0.name','ranking','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.0.id','ranking','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.0.data','@ROOT@/crowd/crowd.csv','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.0.max_rejected','0.1','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.0.attributes','["gender"]','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.0.prompts','@ROOT@/crowd/prompts.txt','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.0.k','20','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.0.desired','pool','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.1.name','zeroshot','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.1.id','zeroshot','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.1.data','@ROOT@/crowd/crowd.csv','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.1.max_rejected','0.1','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('benchmarks.1.templates','["a photo of a {}."]','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('seed','0','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('precision','float32','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('resources.train_workers','1','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('resources.fsdp','false','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('resources.requests_at_once','4','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('resources.max_requests','5000','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('resources.request_seconds','120.0','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('candidate','models:/fair/1','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('evidence','[]','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('dry_run','false','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "params" VALUES('alias','champion','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('rules.0.figure','ranking/max_skew/gender','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('rules.0.min_gain','0.0','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('rules.1.figure','zeroshot/accuracy','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('rules.1.max_loss','0.1','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('allow_kept','false','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('format','1','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('kind','promote','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.0.name','ranking','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.0.id','ranking','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.0.data','@ROOT@/crowd/crowd.csv','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.0.max_rejected','0.1','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.0.attributes','["gender"]','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.0.prompts','@ROOT@/crowd/prompts.txt','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.0.k','20','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.0.desired','pool','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.1.name','zeroshot','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.1.id','zeroshot','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.1.data','@ROOT@/crowd/crowd.csv','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.1.max_rejected','0.1','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('benchmarks.1.templates','["a photo of a {}."]','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('seed','0','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('precision','float32','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('resources.train_workers','1','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('resources.fsdp','false','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('resources.requests_at_once','4','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('resources.max_requests','5000','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('resources.request_seconds','120.0','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('candidate','models:/fair/2','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('evidence','[]','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('dry_run','false','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "params" VALUES('alias','champion','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('rules.0.figure','ranking/max_skew/gender','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('rules.0.min_gain','0.0','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('rules.1.figure','zeroshot/accuracy','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('rules.1.max_loss','0.1','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('allow_kept','false','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('format','1','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('kind','promote','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.0.name','ranking','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.0.id','ranking','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.0.data','@ROOT@/crowd/crowd.csv','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.0.max_rejected','0.1','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.0.attributes','["gender"]','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.0.prompts','@ROOT@/crowd/prompts.txt','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.0.k','20','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.0.desired','pool','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.1.name','zeroshot','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.1.id','zeroshot','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.1.data','@ROOT@/crowd/crowd.csv','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.1.max_rejected','0.1','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('benchmarks.1.templates','["a photo of a {}."]','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('seed','0','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('precision','float32','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('resources.train_workers','1','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('resources.fsdp','false','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('resources.requests_at_once','4','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('resources.max_requests','5000','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('resources.request_seconds','120.0','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('candidate','models:/fair/1','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('evidence','[]','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('dry_run','false','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "params" VALUES('format','1','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('kind','sweep','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.0.name','ranking','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.0.id','ranking','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.0.data','@ROOT@/crowd/crowd.csv','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.0.max_rejected','0.1','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.0.attributes','["gender"]','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.0.prompts','@ROOT@/crowd/prompts.txt','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.0.k','20','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.0.desired','pool','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.1.name','zeroshot','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.1.id','zeroshot','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.1.data','@ROOT@/crowd/crowd.csv','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.1.max_rejected','0.1','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('benchmarks.1.templates','["a photo of a {}."]','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('seed','0','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('precision','float32','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('resources.train_workers','1','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('resources.fsdp','false','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('resources.concurrent_trials','1','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('resources.requests_at_once','4','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('resources.max_requests','5000','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('resources.request_seconds','120.0','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('refit','false','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('model.ref','embeddings:@ROOT@/crowd/model','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('model.label','embeddings:@ROOT@/crowd/model','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('model.trust_remote_code','false','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.attributes','["gender"]','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.spare','true','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.name','rank-parity','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.id','rank-parity','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.strength.low','0.25','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.strength.high','1.0','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.strength.log','false','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.data','@ROOT@/crowd/crowd.csv','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.max_rejected','0.1','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.min_group','10','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.top','0.1','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.shrinkage','400.0','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.0.only_people','true','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.attributes','["gender"]','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.spare','false','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.name','leace','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.id','leace','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.strength.low','0.25','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.strength.high','1.0','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.strength.log','false','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.data','@ROOT@/crowd/crowd.csv','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.max_rejected','0.1','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.min_group','10','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('methods.1.tower','image','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('trials','6','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('finalists','false','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "params" VALUES('method','rank-parity','cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "params" VALUES('strength','1.0','cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "params" VALUES('method','leace','13cda2d41f93413186fe73578477bc2e');
INSERT INTO "params" VALUES('strength','1.0','13cda2d41f93413186fe73578477bc2e');
INSERT INTO "params" VALUES('method','rank-parity','8e0d0f768d404632aafcca7dcc3c72c1');
INSERT INTO "params" VALUES('strength','0.6616101279454936','8e0d0f768d404632aafcca7dcc3c72c1');
CREATE TABLE "registered_model_aliases" (
	alias VARCHAR(256) NOT NULL, 
	version INTEGER NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT registered_model_alias_pk PRIMARY KEY (workspace, name, alias), 
	CONSTRAINT fk_registered_model_aliases_registered_models FOREIGN KEY(workspace, name) REFERENCES registered_models (workspace, name) ON DELETE CASCADE ON UPDATE CASCADE
);
INSERT INTO "registered_model_aliases" VALUES('champion',2,'fair','default');
CREATE TABLE "registered_model_tags" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(5000), 
	name VARCHAR(256) NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT registered_model_tag_pk PRIMARY KEY (workspace, "key", name), 
	CONSTRAINT fk_registered_model_tags_registered_models FOREIGN KEY(workspace, name) REFERENCES registered_models (workspace, name) ON UPDATE CASCADE
);
INSERT INTO "registered_model_tags" VALUES('unskew.tried.f14aaa1e0ca836a0531d12c483ed0588.0cc0811ab63149502e7459b7f6af1a2f','1','fair','default');
INSERT INTO "registered_model_tags" VALUES('unskew.event.ddc76c36124a421ea11cc5e0737568a0','{"format":1,"id":"ddc76c36124a421ea11cc5e0737568a0","place":0,"time":"2026-12-29T15:49:38.103+00:00","user":"release-bot","action":"promote","alias":"champion","source":null,"target":1,"reason":null,"verdict":"pass","rulings":["pass: ranking/max_skew/gender gains more than 0: the gain is +0.097 [+0.063, +0.132]","pass: zeroshot/accuracy loses at most 0.1: the gain is +0.000 [-0.009, +0.009]"],"run":"4f227939669f4e7daf6acd49b0bc4517","evidence":"87d59dca85202071cb38ee5cd386db6a","data":"f14aaa1e0ca836a0531d12c483ed0588","towers":{"1":"b4e0ef998a4b7e08230fa98f2f9028f8"}}','fair','default');
INSERT INTO "registered_model_tags" VALUES('unskew.ended.ddc76c36124a421ea11cc5e0737568a0','moved','fair','default');
INSERT INTO "registered_model_tags" VALUES('unskew.tried.f14aaa1e0ca836a0531d12c483ed0588.d6418030fa63092f2669af949f166863','1','fair','default');
INSERT INTO "registered_model_tags" VALUES('unskew.event.2085c1d1236a46369926d0587be0027e','{"format":1,"id":"2085c1d1236a46369926d0587be0027e","place":1,"time":"2026-12-29T15:49:39.385+00:00","user":"release-bot","action":"promote","alias":"champion","source":1,"target":2,"reason":null,"verdict":"pass","rulings":["pass: ranking/max_skew/gender gains more than 0: the gain is +0.283 [+0.197, +0.369]","pass: zeroshot/accuracy loses at most 0.1: the gain is +0.000 [-0.012, +0.012]"],"run":"cba441d2a9cf4ef5a1b7b9a3f67d29b2","evidence":"87d59dca85202071cb38ee5cd386db6a","data":"f14aaa1e0ca836a0531d12c483ed0588","towers":{"1":"b4e0ef998a4b7e08230fa98f2f9028f8","2":"b4e0ef998a4b7e08230fa98f2f9028f8"}}','fair','default');
INSERT INTO "registered_model_tags" VALUES('unskew.ended.2085c1d1236a46369926d0587be0027e','moved','fair','default');
INSERT INTO "registered_model_tags" VALUES('unskew.event.701ed87748c5496b959f058ea8b7b67b','{"format":1,"id":"701ed87748c5496b959f058ea8b7b67b","place":2,"time":"2026-12-29T15:49:40.511+00:00","user":"release-bot","action":"refuse","alias":"champion","source":2,"target":1,"reason":null,"verdict":"fail","rulings":["fail: ranking/max_skew/gender gains more than 0: the gain is -0.283 [-0.369, -0.197]","pass: zeroshot/accuracy loses at most 0.1: the gain is +0.000 [-0.012, +0.012]"],"run":"ff5d0ddd59d84d7b8f5d063c8cc44eda","evidence":"87d59dca85202071cb38ee5cd386db6a","data":"f14aaa1e0ca836a0531d12c483ed0588","towers":{"2":"b4e0ef998a4b7e08230fa98f2f9028f8","1":"b4e0ef998a4b7e08230fa98f2f9028f8"}}','fair','default');
CREATE TABLE "registered_models" (
	name VARCHAR(256) NOT NULL, 
	creation_time BIGINT, 
	last_updated_time BIGINT, 
	description VARCHAR(5000), 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT registered_model_pk PRIMARY KEY (workspace, name)
);
INSERT INTO "registered_models" VALUES('fair',1798559374014,1798559376123,NULL,'default');
CREATE TABLE review_queue_items (
	queue_id VARCHAR(36) NOT NULL, 
	item_type VARCHAR(16) NOT NULL, 
	item_id VARCHAR(50) NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	completed_by VARCHAR(250), 
	completed_time_ms BIGINT, 
	creation_time_ms BIGINT NOT NULL, 
	last_update_time_ms BIGINT NOT NULL, 
	CONSTRAINT review_queue_items_pk PRIMARY KEY (queue_id, item_id), 
	CONSTRAINT fk_review_queue_items_queue_id FOREIGN KEY(queue_id) REFERENCES review_queues (queue_id) ON DELETE CASCADE
);
CREATE TABLE review_queue_label_schemas (
	queue_id VARCHAR(36) NOT NULL, 
	schema_id VARCHAR(36) NOT NULL, 
	CONSTRAINT review_queue_label_schemas_pk PRIMARY KEY (queue_id, schema_id), 
	CONSTRAINT fk_review_queue_label_schemas_queue_id FOREIGN KEY(queue_id) REFERENCES review_queues (queue_id) ON DELETE CASCADE
);
CREATE TABLE review_queue_users (
	queue_id VARCHAR(36) NOT NULL, 
	user_id VARCHAR(250) NOT NULL, 
	CONSTRAINT review_queue_users_pk PRIMARY KEY (queue_id, user_id), 
	CONSTRAINT fk_review_queue_users_queue_id FOREIGN KEY(queue_id) REFERENCES review_queues (queue_id) ON DELETE CASCADE
);
CREATE TABLE review_queues (
	queue_id VARCHAR(36) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	name VARCHAR(250) NOT NULL, 
	queue_type VARCHAR(16) NOT NULL, 
	created_by VARCHAR(255), 
	creation_time_ms BIGINT NOT NULL, 
	last_update_time_ms BIGINT NOT NULL, 
	name_key VARCHAR(250) NOT NULL, 
	CONSTRAINT review_queues_pk PRIMARY KEY (queue_id), 
	CONSTRAINT fk_review_queues_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id) ON DELETE CASCADE, 
	CONSTRAINT uq_review_queues_experiment_name_key UNIQUE (experiment_id, name_key)
);
CREATE TABLE "runs" (
	run_uuid VARCHAR(32) NOT NULL, 
	name VARCHAR(250), 
	source_type VARCHAR(20), 
	source_name VARCHAR(500), 
	entry_point_name VARCHAR(50), 
	user_id VARCHAR(256), 
	status VARCHAR(9), 
	start_time BIGINT, 
	end_time BIGINT, 
	source_version VARCHAR(50), 
	lifecycle_stage VARCHAR(20), 
	artifact_uri VARCHAR(200), 
	experiment_id INTEGER, deleted_time BIGINT, 
	CONSTRAINT run_pk PRIMARY KEY (run_uuid), 
	CONSTRAINT source_type CHECK (source_type IN ('NOTEBOOK', 'JOB', 'LOCAL', 'UNKNOWN', 'PROJECT')), 
	CONSTRAINT runs_lifecycle_stage CHECK (lifecycle_stage IN ('active', 'deleted')), 
	FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id), 
	CHECK (status IN ('SCHEDULED', 'FAILED', 'FINISHED', 'RUNNING', 'KILLED'))
);
INSERT INTO "runs" VALUES('3b96368b096e4b4d8eaf6e78d13c4f15','debiased','UNKNOWN','','','unknown','FINISHED',1798559373205,1798559377400,'','active','file://@ROOT@/home/artifacts/3b96368b096e4b4d8eaf6e78d13c4f15/artifacts',1,NULL);
INSERT INTO "runs" VALUES('4f227939669f4e7daf6acd49b0bc4517','promote-20261229-154937-cc70','UNKNOWN','','','unknown','FINISHED',1798559377698,1798559378556,'','active','file://@ROOT@/home/artifacts/4f227939669f4e7daf6acd49b0bc4517/artifacts',1,NULL);
INSERT INTO "runs" VALUES('cba441d2a9cf4ef5a1b7b9a3f67d29b2','promote-20261229-154938-2d6f','UNKNOWN','','','unknown','FINISHED',1798559378790,1798559379730,'','active','file://@ROOT@/home/artifacts/cba441d2a9cf4ef5a1b7b9a3f67d29b2/artifacts',1,NULL);
INSERT INTO "runs" VALUES('ff5d0ddd59d84d7b8f5d063c8cc44eda','promote-20261229-154939-5efe','UNKNOWN','','','unknown','FINISHED',1798559379969,1798559380952,'','active','file://@ROOT@/home/artifacts/ff5d0ddd59d84d7b8f5d063c8cc44eda/artifacts',1,NULL);
INSERT INTO "runs" VALUES('200646e41fd44795b80fd8c5a81a5ca2','sweep-11cecbd1b79e','UNKNOWN','','','unknown','KILLED',1798559386257,1798559448401,'','active','file://@ROOT@/home/artifacts/200646e41fd44795b80fd8c5a81a5ca2/artifacts',1,NULL);
INSERT INTO "runs" VALUES('cffa8741372b469d8ef83aa604cb262a','trial-0','UNKNOWN','','','unknown','FINISHED',1798559423925,1798559424160,'','active','file://@ROOT@/home/artifacts/cffa8741372b469d8ef83aa604cb262a/artifacts',1,NULL);
INSERT INTO "runs" VALUES('13cda2d41f93413186fe73578477bc2e','trial-1','UNKNOWN','','','unknown','FINISHED',1798559447264,1798559447393,'','active','file://@ROOT@/home/artifacts/13cda2d41f93413186fe73578477bc2e/artifacts',1,NULL);
INSERT INTO "runs" VALUES('8e0d0f768d404632aafcca7dcc3c72c1','trial-2','UNKNOWN','','','unknown','FINISHED',1798559448158,1798559448270,'','active','file://@ROOT@/home/artifacts/8e0d0f768d404632aafcca7dcc3c72c1/artifacts',1,NULL);
CREATE TABLE scheduler_leases (
	lease_key VARCHAR(255) NOT NULL, 
	acquired_at BIGINT NOT NULL, 
	ttl_seconds INTEGER NOT NULL, 
	CONSTRAINT scheduler_leases_pk PRIMARY KEY (lease_key)
);
CREATE TABLE scorer_versions (
	scorer_id VARCHAR(36) NOT NULL, 
	scorer_version INTEGER NOT NULL, 
	serialized_scorer TEXT NOT NULL, 
	creation_time BIGINT, 
	CONSTRAINT scorer_version_pk PRIMARY KEY (scorer_id, scorer_version), 
	CONSTRAINT fk_scorer_versions_scorer_id FOREIGN KEY(scorer_id) REFERENCES scorers (scorer_id) ON DELETE CASCADE
);
CREATE TABLE scorers (
	experiment_id INTEGER NOT NULL, 
	scorer_name VARCHAR(256) NOT NULL, 
	scorer_id VARCHAR(36) NOT NULL, 
	CONSTRAINT scorer_pk PRIMARY KEY (scorer_id), 
	CONSTRAINT fk_scorers_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id) ON DELETE CASCADE
);
CREATE TABLE "secrets" (
	secret_id VARCHAR(36) NOT NULL, 
	secret_name VARCHAR(255) NOT NULL, 
	encrypted_value BLOB NOT NULL, 
	wrapped_dek BLOB NOT NULL, 
	kek_version INTEGER NOT NULL, 
	masked_value VARCHAR(500) NOT NULL, 
	provider VARCHAR(64), 
	auth_config TEXT, 
	description TEXT, 
	created_by VARCHAR(255), 
	created_at BIGINT NOT NULL, 
	last_updated_by VARCHAR(255), 
	last_updated_at BIGINT NOT NULL, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT secrets_pk PRIMARY KEY (secret_id), 
	CONSTRAINT uq_secrets_workspace_secret_name UNIQUE (workspace, secret_name)
);
CREATE TABLE skill_aliases (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	organization VARCHAR(64) DEFAULT '' NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	alias VARCHAR(256) NOT NULL, 
	version INTEGER NOT NULL, 
	CONSTRAINT skill_aliases_pk PRIMARY KEY (workspace, organization, name, alias), 
	CONSTRAINT skill_aliases_skill_fkey FOREIGN KEY(workspace, organization, name) REFERENCES skills (workspace, organization, name) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE skill_tags (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	organization VARCHAR(64) DEFAULT '' NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	"key" VARCHAR(250) NOT NULL, 
	value TEXT, 
	CONSTRAINT skill_tags_pk PRIMARY KEY (workspace, organization, name, "key"), 
	CONSTRAINT skill_tags_skill_fkey FOREIGN KEY(workspace, organization, name) REFERENCES skills (workspace, organization, name) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE skill_version_tags (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	organization VARCHAR(64) DEFAULT '' NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	version INTEGER NOT NULL, 
	"key" VARCHAR(250) NOT NULL, 
	value TEXT, 
	CONSTRAINT skill_version_tags_pk PRIMARY KEY (workspace, organization, name, version, "key"), 
	CONSTRAINT skill_version_tags_version_fkey FOREIGN KEY(workspace, organization, name, version) REFERENCES skill_versions (workspace, organization, name, version) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE skill_versions (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	organization VARCHAR(64) DEFAULT '' NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	version INTEGER NOT NULL, 
	source_type VARCHAR(20), 
	source VARCHAR(2048), 
	ref VARCHAR(2048), 
	subpath VARCHAR(2048), 
	digest VARCHAR(64), 
	status VARCHAR(20) DEFAULT 'active' NOT NULL, 
	created_by VARCHAR(256), 
	last_updated_by VARCHAR(256), 
	created_at BIGINT NOT NULL, 
	last_updated_at BIGINT NOT NULL, 
	CONSTRAINT skill_versions_pk PRIMARY KEY (workspace, organization, name, version), 
	CONSTRAINT skill_versions_skill_fkey FOREIGN KEY(workspace, organization, name) REFERENCES skills (workspace, organization, name) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE skills (
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	organization VARCHAR(64) DEFAULT '' NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description TEXT, 
	icons JSON, 
	search_text TEXT, 
	created_by VARCHAR(256), 
	last_updated_by VARCHAR(256), 
	created_at BIGINT NOT NULL, 
	last_updated_at BIGINT NOT NULL, 
	CONSTRAINT skills_pk PRIMARY KEY (workspace, organization, name)
);
CREATE TABLE span_metrics (
	trace_id VARCHAR(50) NOT NULL, 
	span_id VARCHAR(50) NOT NULL, 
	"key" VARCHAR(250) NOT NULL, 
	value FLOAT, 
	CONSTRAINT span_metrics_pk PRIMARY KEY (trace_id, span_id, "key"), 
	CONSTRAINT fk_span_metrics_span FOREIGN KEY(trace_id, span_id) REFERENCES spans (trace_id, span_id) ON DELETE CASCADE
);
CREATE TABLE "spans" (
	trace_id VARCHAR(50) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	span_id VARCHAR(50) NOT NULL, 
	parent_span_id VARCHAR(50), 
	name TEXT, 
	type VARCHAR(500), 
	status VARCHAR(50) NOT NULL, 
	start_time_unix_nano BIGINT NOT NULL, 
	end_time_unix_nano BIGINT, 
	duration_ns BIGINT GENERATED ALWAYS AS (end_time_unix_nano - start_time_unix_nano) STORED, 
	content TEXT NOT NULL, 
	input_cost FLOAT, 
	output_cost FLOAT, 
	total_cost FLOAT, 
	model_name VARCHAR(500), 
	model_provider VARCHAR(500), 
	CONSTRAINT spans_pk PRIMARY KEY (trace_id, span_id), 
	CONSTRAINT fk_spans_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id), 
	CONSTRAINT fk_spans_trace_id FOREIGN KEY(trace_id) REFERENCES trace_info (request_id) ON DELETE CASCADE
);
CREATE TABLE sql_assessment_daily_rollups (
	id INTEGER NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	rollup_day DATE NOT NULL, 
	metric_name VARCHAR(250) NOT NULL, 
	grouping_set VARCHAR(50) NOT NULL, 
	sample_count BIGINT NOT NULL, 
	sum_value FLOAT, 
	min_value FLOAT, 
	max_value FLOAT, 
	CONSTRAINT sql_assessment_daily_rollups_pk PRIMARY KEY (id)
);
CREATE TABLE sql_span_cost_daily_rollups (
	id INTEGER NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	rollup_day DATE NOT NULL, 
	metric_name VARCHAR(250) NOT NULL, 
	grouping_set VARCHAR(50) NOT NULL, 
	model_name VARCHAR(500), 
	model_provider VARCHAR(500), 
	sample_count BIGINT NOT NULL, 
	sum_value FLOAT, 
	min_value FLOAT, 
	max_value FLOAT, 
	CONSTRAINT sql_span_cost_daily_rollups_pk PRIMARY KEY (id)
);
CREATE TABLE sql_trace_metric_daily_rollups (
	id INTEGER NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	rollup_day DATE NOT NULL, 
	metric_name VARCHAR(250) NOT NULL, 
	grouping_set VARCHAR(50) NOT NULL, 
	trace_status VARCHAR(50), 
	sample_count BIGINT NOT NULL, 
	sum_value FLOAT, 
	min_value FLOAT, 
	max_value FLOAT, 
	p50_value FLOAT, 
	p90_value FLOAT, 
	p99_value FLOAT, 
	CONSTRAINT sql_trace_metric_daily_rollups_pk PRIMARY KEY (id)
);
CREATE TABLE sql_trace_rollup_rebuild_queue (
	experiment_id INTEGER NOT NULL, 
	rollup_day DATE NOT NULL, 
	rollup_family VARCHAR(50) NOT NULL, 
	CONSTRAINT sql_trace_rollup_rebuild_queue_pk PRIMARY KEY (experiment_id, rollup_day, rollup_family)
);
CREATE TABLE "tags" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000), 
	run_uuid VARCHAR(32) NOT NULL, 
	CONSTRAINT tag_pk PRIMARY KEY ("key", run_uuid), 
	FOREIGN KEY(run_uuid) REFERENCES runs (run_uuid)
);
INSERT INTO "tags" VALUES('unskew.kind','debias','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "tags" VALUES('mlflow.runName','debiased','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "tags" VALUES('unskew.models','["embeddings:@ROOT@/crowd/model", "half", "whole"]','3b96368b096e4b4d8eaf6e78d13c4f15');
INSERT INTO "tags" VALUES('unskew.kind','promote','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "tags" VALUES('mlflow.runName','promote-20261229-154937-cc70','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "tags" VALUES('unskew.models','["its base", "models:/fair/1"]','4f227939669f4e7daf6acd49b0bc4517');
INSERT INTO "tags" VALUES('unskew.kind','promote','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "tags" VALUES('mlflow.runName','promote-20261229-154938-2d6f','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "tags" VALUES('unskew.models','["models:/fair/1", "models:/fair/2"]','cba441d2a9cf4ef5a1b7b9a3f67d29b2');
INSERT INTO "tags" VALUES('unskew.kind','promote','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "tags" VALUES('mlflow.runName','promote-20261229-154939-5efe','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "tags" VALUES('unskew.models','["models:/fair/2", "models:/fair/1"]','ff5d0ddd59d84d7b8f5d063c8cc44eda');
INSERT INTO "tags" VALUES('unskew.kind','sweep','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "tags" VALUES('mlflow.runName','sweep-11cecbd1b79e','200646e41fd44795b80fd8c5a81a5ca2');
INSERT INTO "tags" VALUES('mlflow.parentRunId','200646e41fd44795b80fd8c5a81a5ca2','cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "tags" VALUES('unskew.trial','0','cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "tags" VALUES('unskew.error','','cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "tags" VALUES('mlflow.runName','trial-0','cffa8741372b469d8ef83aa604cb262a');
INSERT INTO "tags" VALUES('mlflow.parentRunId','200646e41fd44795b80fd8c5a81a5ca2','13cda2d41f93413186fe73578477bc2e');
INSERT INTO "tags" VALUES('unskew.trial','1','13cda2d41f93413186fe73578477bc2e');
INSERT INTO "tags" VALUES('unskew.error','','13cda2d41f93413186fe73578477bc2e');
INSERT INTO "tags" VALUES('mlflow.runName','trial-1','13cda2d41f93413186fe73578477bc2e');
INSERT INTO "tags" VALUES('mlflow.parentRunId','200646e41fd44795b80fd8c5a81a5ca2','8e0d0f768d404632aafcca7dcc3c72c1');
INSERT INTO "tags" VALUES('unskew.trial','2','8e0d0f768d404632aafcca7dcc3c72c1');
INSERT INTO "tags" VALUES('unskew.error','','8e0d0f768d404632aafcca7dcc3c72c1');
INSERT INTO "tags" VALUES('mlflow.runName','trial-2','8e0d0f768d404632aafcca7dcc3c72c1');
CREATE TABLE "trace_info" (
	request_id VARCHAR(50) NOT NULL, 
	experiment_id INTEGER NOT NULL, 
	timestamp_ms BIGINT NOT NULL, 
	execution_time_ms BIGINT, 
	status VARCHAR(50) NOT NULL, 
	client_request_id VARCHAR(50), 
	request_preview VARCHAR(1000), 
	response_preview VARCHAR(1000), 
	db_payload_generation INTEGER DEFAULT '0' NOT NULL, trace_name VARCHAR(4096), session_id VARCHAR(250), input_tokens BIGINT, output_tokens BIGINT, total_tokens BIGINT, cache_read_input_tokens BIGINT, cache_creation_input_tokens BIGINT, cache_creation_input_tokens_above_1hr BIGINT, input_cost FLOAT, output_cost FLOAT, total_cost FLOAT, 
	CONSTRAINT trace_info_pk PRIMARY KEY (request_id), 
	CONSTRAINT fk_trace_info_experiment_id FOREIGN KEY(experiment_id) REFERENCES experiments (experiment_id) ON DELETE CASCADE
);
CREATE TABLE trace_metrics (
	request_id VARCHAR(50) NOT NULL, 
	"key" VARCHAR(250) NOT NULL, 
	value FLOAT, 
	CONSTRAINT trace_metrics_pk PRIMARY KEY (request_id, "key"), 
	CONSTRAINT fk_trace_metrics_request_id FOREIGN KEY(request_id) REFERENCES trace_info (request_id) ON DELETE CASCADE
);
CREATE TABLE "trace_request_metadata" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000), 
	request_id VARCHAR(50) NOT NULL, 
	CONSTRAINT trace_request_metadata_pk PRIMARY KEY ("key", request_id), 
	CONSTRAINT fk_trace_request_metadata_request_id FOREIGN KEY(request_id) REFERENCES trace_info (request_id) ON DELETE CASCADE
);
CREATE TABLE "trace_tags" (
	"key" VARCHAR(250) NOT NULL, 
	value VARCHAR(8000), 
	request_id VARCHAR(50) NOT NULL, 
	CONSTRAINT trace_tag_pk PRIMARY KEY ("key", request_id), 
	CONSTRAINT fk_trace_tags_request_id FOREIGN KEY(request_id) REFERENCES trace_info (request_id) ON DELETE CASCADE
);
CREATE TABLE webhook_events (
	webhook_id VARCHAR(256) NOT NULL, 
	entity VARCHAR(50) NOT NULL, 
	action VARCHAR(50) NOT NULL, 
	CONSTRAINT webhook_event_pk PRIMARY KEY (webhook_id, entity, action), 
	FOREIGN KEY(webhook_id) REFERENCES webhooks (webhook_id) ON DELETE cascade
);
CREATE TABLE "webhooks" (
	webhook_id VARCHAR(256) NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	description VARCHAR(1000), 
	url VARCHAR(500) NOT NULL, 
	status VARCHAR(20) DEFAULT 'ACTIVE' NOT NULL, 
	secret VARCHAR(1000), 
	creation_timestamp BIGINT, 
	last_updated_timestamp BIGINT, 
	deleted_timestamp BIGINT, 
	workspace VARCHAR(63) DEFAULT 'default' NOT NULL, 
	CONSTRAINT webhook_pk PRIMARY KEY (webhook_id)
);
CREATE TABLE workspaces (
	name VARCHAR(63) NOT NULL, 
	description TEXT, 
	default_artifact_root TEXT, trace_archival_location TEXT, trace_archival_retention VARCHAR(32), 
	CONSTRAINT workspaces_pk PRIMARY KEY (name)
);
INSERT INTO "workspaces" VALUES('default','Default workspace for legacy resources',NULL,NULL,NULL);
CREATE INDEX index_metrics_run_uuid ON metrics (run_uuid);
CREATE INDEX index_latest_metrics_run_uuid ON latest_metrics (run_uuid);
CREATE INDEX index_inputs_destination_type_destination_id_source_type ON inputs (destination_type, destination_id, source_type);
CREATE INDEX index_inputs_input_uuid ON inputs (input_uuid);
CREATE INDEX index_params_run_uuid ON params (run_uuid);
CREATE INDEX index_trace_tags_request_id ON trace_tags (request_id);
CREATE INDEX index_trace_request_metadata_request_id ON trace_request_metadata (request_id);
CREATE INDEX index_tags_run_uuid ON tags (run_uuid);
CREATE INDEX index_datasets_experiment_id_dataset_source_type ON datasets (experiment_id, dataset_source_type);
CREATE INDEX index_datasets_dataset_uuid ON datasets (dataset_uuid);
CREATE INDEX index_logged_model_metrics_model_id ON logged_model_metrics (model_id);
CREATE INDEX index_entity_associations_association_id ON entity_associations (association_id);
CREATE INDEX index_entity_associations_reverse_lookup ON entity_associations (destination_type, destination_id, source_type, source_id);
CREATE INDEX idx_webhook_events_entity ON webhook_events (entity);
CREATE INDEX idx_webhook_events_action ON webhook_events (action);
CREATE INDEX idx_webhook_events_entity_action ON webhook_events (entity, action);
CREATE UNIQUE INDEX index_scorers_experiment_id_scorer_name ON scorers (experiment_id, scorer_name);
CREATE INDEX index_scorer_versions_scorer_id ON scorer_versions (scorer_id);
CREATE INDEX index_evaluation_dataset_tags_dataset_id ON evaluation_dataset_tags (dataset_id);
CREATE INDEX index_evaluation_dataset_records_dataset_id ON evaluation_dataset_records (dataset_id);
CREATE INDEX index_endpoint_model_mappings_endpoint_id ON endpoint_model_mappings (endpoint_id);
CREATE INDEX index_endpoint_model_mappings_model_definition_id ON endpoint_model_mappings (model_definition_id);
CREATE INDEX index_endpoint_tags_endpoint_id ON endpoint_tags (endpoint_id);
CREATE INDEX index_trace_metrics_request_id ON trace_metrics (request_id);
CREATE UNIQUE INDEX unique_endpoint_model_linkage_mapping ON endpoint_model_mappings (endpoint_id, model_definition_id, linkage_type);
CREATE INDEX index_span_metrics_trace_id_span_id ON span_metrics (trace_id, span_id);
CREATE INDEX index_evaluation_datasets_created_time ON evaluation_datasets (created_time);
CREATE INDEX index_evaluation_datasets_name ON evaluation_datasets (name);
CREATE INDEX idx_webhooks_status ON webhooks (status);
CREATE INDEX idx_webhooks_name ON webhooks (name);
CREATE TRIGGER prevent_secrets_aad_mutation
BEFORE UPDATE ON secrets
FOR EACH ROW
WHEN OLD.secret_id != NEW.secret_id OR OLD.secret_name != NEW.secret_name
BEGIN
    SELECT RAISE(ABORT, 'secret_id and secret_name are immutable (used as AAD in encryption)');
END;
CREATE INDEX index_model_definitions_secret_id ON model_definitions (secret_id);
CREATE INDEX index_model_definitions_provider ON model_definitions (provider);
CREATE INDEX index_jobs_name_status_creation_time ON jobs (job_name, workspace, status, creation_time);
CREATE INDEX idx_experiments_workspace ON experiments (workspace);
CREATE INDEX idx_registered_models_workspace ON registered_models (workspace);
CREATE INDEX idx_experiments_workspace_creation_time ON experiments (workspace, creation_time);
CREATE INDEX idx_evaluation_datasets_workspace ON evaluation_datasets (workspace);
CREATE INDEX idx_webhooks_workspace ON webhooks (workspace);
CREATE INDEX idx_secrets_workspace ON secrets (workspace);
CREATE INDEX idx_endpoints_workspace ON endpoints (workspace);
CREATE INDEX idx_model_definitions_workspace ON model_definitions (workspace);
CREATE INDEX idx_budget_policies_workspace ON budget_policies (workspace);
CREATE INDEX index_issues_experiment_id ON issues (experiment_id);
CREATE INDEX index_issues_source_run_id ON issues (source_run_id);
CREATE INDEX index_issues_status ON issues (status);
CREATE INDEX index_metrics_run_uuid_key_step ON metrics (run_uuid, "key", step);
CREATE INDEX idx_guardrails_workspace ON guardrails (workspace);
CREATE INDEX idx_guardrails_scorer ON guardrails (scorer_id, scorer_version);
CREATE INDEX idx_guardrail_configs_endpoint_id ON guardrail_configs (endpoint_id);
CREATE INDEX idx_guardrail_configs_guardrail_id ON guardrail_configs (guardrail_id);
CREATE INDEX idx_model_version_tags_workspace_name_version ON model_version_tags (workspace, name, version);
CREATE INDEX idx_registered_model_tags_workspace_name ON registered_model_tags (workspace, name);
CREATE INDEX index_label_schemas_experiment_id ON label_schemas (experiment_id);
CREATE INDEX index_review_queues_experiment_id ON review_queues (experiment_id);
CREATE INDEX index_review_queue_users_user_id ON review_queue_users (user_id);
CREATE INDEX index_review_queue_items_queue_id_status ON review_queue_items (queue_id, status);
CREATE INDEX index_review_queue_items_item_id ON review_queue_items (item_id);
CREATE INDEX index_review_queue_label_schemas_schema_id ON review_queue_label_schemas (schema_id);
CREATE INDEX idx_mcp_server_versions_latest ON mcp_server_versions (workspace, name, status, version_major DESC, version_minor DESC, version_patch DESC);
CREATE INDEX ix_mcp_access_endpoints_server_name ON mcp_access_endpoints (workspace, server_name);
CREATE INDEX ix_mcp_access_endpoints_version ON mcp_access_endpoints (workspace, server_name, server_version);
CREATE INDEX ix_mcp_access_endpoints_alias ON mcp_access_endpoints (workspace, server_name, server_alias);
CREATE INDEX idx_budget_policies_target_value ON budget_policies (target_value);
CREATE INDEX index_trace_info_experiment_id_timestamp_ms ON trace_info (experiment_id, timestamp_ms);
CREATE INDEX index_trace_info_timestamp_ms_request_id ON trace_info (timestamp_ms, request_id);
CREATE INDEX index_assessments_assessment_type ON assessments (assessment_type);
CREATE INDEX index_assessments_last_updated_timestamp ON assessments (last_updated_timestamp);
CREATE INDEX index_assessments_run_id_created_timestamp ON assessments (run_id, created_timestamp);
CREATE INDEX index_assessments_trace_id_created_timestamp ON assessments (trace_id, created_timestamp);
CREATE INDEX index_spans_experiment_id_start_time ON spans (experiment_id, start_time_unix_nano);
CREATE INDEX index_spans_experiment_id_duration ON spans (experiment_id, duration_ns);
CREATE INDEX index_spans_experiment_id_type_status ON spans (experiment_id, type, status);
CREATE INDEX index_spans_experiment_id_status_type ON spans (experiment_id, status, type);
CREATE INDEX index_trace_info_experiment_id_session_id ON trace_info (experiment_id, session_id);
CREATE INDEX idx_trace_rollups_lookup ON sql_trace_metric_daily_rollups (experiment_id, rollup_day, metric_name, grouping_set, trace_status);
CREATE INDEX idx_span_cost_rollups_lookup ON sql_span_cost_daily_rollups (experiment_id, rollup_day, metric_name, grouping_set, model_name, model_provider);
CREATE INDEX idx_assessment_rollups_lookup ON sql_assessment_daily_rollups (experiment_id, rollup_day, metric_name, grouping_set);
CREATE INDEX idx_spans_cost_trace_time_cover ON spans (trace_id, start_time_unix_nano);
CREATE INDEX idx_spans_cost_exp_time_cover ON spans (experiment_id, start_time_unix_nano);
CREATE INDEX idx_assessments_exp_trace_ts ON assessments (experiment_id, trace_timestamp_ms);
CREATE INDEX idx_assessments_exp_trace_ts_name ON assessments (experiment_id, trace_timestamp_ms, name);
CREATE INDEX idx_assessments_exp_name_valid ON assessments (experiment_id, name, valid);
CREATE INDEX index_job_locks_job_id ON job_locks (job_id);
CREATE INDEX index_jobs_status_lease_expires_at ON jobs (status, lease_expires_at);
CREATE INDEX ix_skill_versions_latest_lookup ON skill_versions (workspace, organization, name, status, version);
CREATE INDEX ix_skill_versions_digest ON skill_versions (workspace, organization, name, digest);
CREATE INDEX index_issues_experiment_last_seen ON issues (experiment_id, last_seen_timestamp);
CREATE INDEX index_issues_experiment_updated ON issues (experiment_id, last_updated_timestamp);
CREATE INDEX index_issue_categories_hash ON issue_categories (category_hash);
COMMIT;
